"""Choosing the best back end that really works here."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from bugbot.errors import SandboxError
from bugbot.sandbox import folders
from bugbot.sandbox.backend import Backend
from bugbot.sandbox.base import Sandbox
from bugbot.sandbox.bubblewrap import Bubblewrap, CopyingBubblewrap, OldBubblewrap
from bugbot.sandbox.landlock import Landlock
from bugbot.sandbox.seatbelt import Seatbelt
from bugbot.settings.config import SandboxConfig
from bugbot.text import digest

BACKENDS: dict[str, list[type[Backend]]] = {
    "linux": [Bubblewrap, CopyingBubblewrap, OldBubblewrap, Landlock],
    "darwin": [Seatbelt],
}
_REMEDIES = {
    "linux": "install bubblewrap (apt install bubblewrap) and allow it user namespaces, "
    "or use Linux 6.2 or later with Landlock enabled",
    "darwin": "run bugbot outside any other sandbox, since macOS cannot nest them",
}
_TRUST_SECONDS = 60  # how long a self-test counts for; a back end that breaks sooner makes its next job raise


def open_sandbox(config: SandboxConfig, checkout: Path, workspace: Path) -> Sandbox:
    """`checkout` is the user's working tree. `workspace` is a folder that bugbot's processes share."""
    checkout, workspace = checkout.resolve(), workspace.resolve()
    folders.sweep(workspace)
    if config.backend == "none":
        raise SandboxError(
            "sandbox.backend is 'none', so nothing is executed; set it to 'auto' to run tests and proofs"
        )
    kinds = [kind for kind in BACKENDS.get(sys.platform, []) if config.backend in ("auto", kind.name)]
    if not kinds:
        raise SandboxError(
            f"sandbox.backend {config.backend!r} has nothing for {sys.platform}; use 'auto' on Linux or macOS"
        )

    memo = workspace / "self-test"
    situation = digest(config.backend, os.environ.get("PATH", ""), str(os.getuid()), os.uname().nodename)
    remembered = _recall(memo)
    for kind in kinds:
        if remembered == f"{situation} {kind.__name__}":
            return kind(config, checkout, workspace)

    failures = {}
    for kind in kinds:
        backend = kind(config, checkout, workspace)
        try:
            backend.probe()
            memo.write_text(f"{situation} {kind.__name__}")
        except SandboxError as error:
            failures[kind.name] = str(error)
        except OSError as error:
            raise SandboxError(f"the sandbox cannot use its folder {workspace}: {error.strerror}") from error
        else:
            return backend
    raise SandboxError(f"no sandbox works here ({'; '.join(failures.values())}): {_REMEDIES[sys.platform]}")


def _recall(memo: Path) -> str:
    with suppress(OSError):
        if 0 <= time.time() - memo.stat().st_mtime < _TRUST_SECONDS:
            return memo.read_text(errors="replace")
    return ""
