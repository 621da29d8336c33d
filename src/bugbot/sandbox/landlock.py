"""Landlock and seccomp, for Linux without user namespaces. This side writes the rules; `launcher.py` applies them."""

import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bugbot.errors import SandboxError
from bugbot.sandbox import limits, seccomp
from bugbot.sandbox.access import Access, within
from bugbot.sandbox.backend import CopyingBackend

_LAUNCHER = Path(__file__).with_name("launcher.py")
_FIXED = {
    "read": "/proc /etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf",
    "device": "/dev/null /dev/zero /dev/full /dev/random /dev/urandom",
    "unlisted": "/dev/shm",  # POSIX semaphores, and so Python's multiprocessing, need it
}


class Landlock(CopyingBackend):
    name = "landlock"

    def confine(self, folder: Path, writable: list[Path], access: Access) -> list[str]:
        machine = os.uname().machine
        if machine not in seccomp.MACHINES or sys.maxsize < 2**32:
            raise SandboxError(f"the landlock sandbox needs a 64-bit Python on x86_64 or aarch64, not {machine}")
        hidden = [path for path, shown in access.rules if not shown]
        grants = [(str(part), "read") for path, shown in access.rules if shown for part in _without(path, hidden)]
        grants += [(path, kind) for kind, paths in _FIXED.items() for path in paths.split()]
        grants += [(str(path), "write") for path in writable]
        if any(within(path, Path("/dev/shm")) for path in (self.checkout, self.workspace, folder)):
            grants.remove(("/dev/shm", "unlisted"))
        rules = {"grants": grants, "filter": seccomp.program(machine), "calls": seccomp.numbers(machine)}
        (folder / "rules").write_bytes(marshal.dumps(rules))
        return [sys.executable, "-I", "-S", "-Xutf8", str(_LAUNCHER), str(folder / "rules")]

    def task_limit(self) -> int:
        """Without a namespace the kernel counts all of the user's tasks, so allow for those that run already."""
        running = Path("/proc/loadavg").read_text().split()[3].partition("/")[2]
        return int(running) + limits.TASKS


def _without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder with something hidden in it is granted piece by piece."""
    below = [other for other in hidden if within(other, path)]
    if not below:
        yield path
    elif path not in below:
        with suppress(PermissionError):
            for child in path.iterdir():
                if not child.is_symlink():
                    yield from _without(child, below)
