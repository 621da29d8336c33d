"""Throwaway folders. Each has a lock file in the workspace, held while it is in use, so a dead owner's can be swept."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bugbot.errors import SandboxError

_PROJECT_MARKS = (".git", "package.json", "pyproject.toml", "pytest.ini", "setup.cfg", "Cargo.toml", "go.work")


@contextmanager
def throwaway(workspace: Path, parent: Path) -> Iterator[Path]:
    """A new private folder in `parent`."""
    workspace.mkdir(parents=True, exist_ok=True)
    while True:
        folder = parent / f"bugbot-{os.urandom(5).hex()}"
        record = workspace / f"{folder.name}.job"
        with open(record, "xb", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not record.exists():  # swept just before the lock was taken
                continue
            try:
                lock.write(os.fsencode(folder))
                folder.mkdir(mode=0o700)
                yield folder
            finally:
                if _remove(folder):
                    record.unlink(missing_ok=True)
            return


def sweep(workspace: Path) -> None:
    """Remove the folders whose owner died."""
    for record in workspace.glob("bugbot-*.job"):
        with suppress(OSError), open(record, "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            folder = Path(os.fsdecode(lock.read()))
            if folder.name != record.stem or _remove(folder):
                record.unlink()


def neutral_place() -> Path:
    """A temporary folder with no project above it: test runners search upwards, and skip what is under `.git`."""
    for name in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        place = Path(name).resolve()
        marks = (folder / mark for folder in (place, *place.parents) for mark in _PROJECT_MARKS)
        if os.access(place, os.W_OK) and not any(map(os.path.lexists, marks)):
            return place
    raise SandboxError("every temporary folder is inside a project or read-only; set TMPDIR to one that is not")


def _remove(folder: Path) -> bool:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():  # a job locked its folders, or nested them deeply
        script = 'chmod -R u+rwX "$1"; rm -rf "$1"'
        subprocess.run(["/bin/sh", "-c", script, "sh", folder], env={"PATH": os.defpath}, stderr=subprocess.DEVNULL)
    return not os.path.lexists(folder)
