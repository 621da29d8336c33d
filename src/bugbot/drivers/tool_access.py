"""How the agent CLIs reach our tools: one MCP server in this process, started for the first agent that needs it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from bugbot.drivers.base import Launch

if TYPE_CHECKING:
    from bugbot.drivers.mcp_server import McpServer

SERVER_NAME = "bugbot"
# The tools trim their own answers, so the CLIs' limits only have to stay out of the way.
MAX_RESULT_CHARACTERS = 500_000


class Access(NamedTuple):
    url: str
    token: str


_lock = threading.Lock()
_server: "McpServer | None" = None
_drivers: set[object] = set()


@contextmanager
def tool_access(driver: object, launch: Launch) -> Iterator[Access]:
    """Serve this task's tools until the block ends. The driver must call `release` when it closes."""
    global _server
    with _lock:
        from bugbot.drivers.mcp_server import McpServer

        server = _server = _server or McpServer()
        _drivers.add(driver)
    with server.grant(launch) as token:
        yield Access(server.url, token)


def release(driver: object) -> None:
    """The server stops when the last driver that used it has closed."""
    global _server
    with _lock:
        _drivers.discard(driver)
        if _server and not _drivers:
            _server.close()
            _server = None


def bypass_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """Variables that keep tool calls, and their token, away from a proxy. Programs differ in the spelling they read."""
    hosts = [env[name] for name in ("no_proxy", "NO_PROXY") if env.get(name)]
    exempt = "*" if "*" in hosts else ",".join([*hosts, "127.0.0.1"])
    return {"no_proxy": exempt, "NO_PROXY": exempt}
