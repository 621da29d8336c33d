"""Servers that tests need, started inside the sandbox's own network."""

from pathlib import Path

from bugbot.sandbox.base import Sandbox
from bugbot.text import did_you_mean
from bugbot.toolchains.base import CannotRun, Tools
from bugbot.toolchains.host import installation, which

POSTGRES_ENV = {
    "PGHOST": "127.0.0.1",
    "PGPORT": "5432",
    "PGUSER": "postgres",
    "PGDATABASE": "postgres",
    "DATABASE_URL": "postgresql://postgres@127.0.0.1:5432/postgres",
}


def service_tools(name: str, sandbox: Sandbox) -> Tools:
    if name != "postgres":
        raise CannotRun(
            f"`services` knows only postgres, not {name!r}{did_you_mean(name, ['postgres'])}. Start others in `setup`"
        )
    if not sandbox.has_loopback:
        raise CannotRun(
            f"`services` needs a private network, which the {sandbox.name} sandbox lacks. Install bubblewrap"
        )
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = which("initdb") or next(reversed(packaged), None)
    if not initdb:
        raise CannotRun("`services` names postgres, but its initdb is not on PATH. Install the PostgreSQL server")
    programs = initdb.resolve().parent
    return Tools(
        path=[str(programs)],
        env=POSTGRES_ENV,
        readable=installation(programs.parent),
        prelude=['sh "$BUGBOT_GUEST/postgres.sh"'],
    )
