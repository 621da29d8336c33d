"""Putting a job's files in place and taking its results out, without ever following a link to the outside."""

import math
import os
import stat
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from bugbot.errors import SandboxError
from bugbot.process import supervise
from bugbot.sandbox.access import within
from bugbot.sandbox.base import RefusedJob
from bugbot.text import decode

COLLECT_BYTES = 256 << 20
_COPY_SECONDS = 600
_COPIERS = 4


def relative(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\0" in name:
        raise RefusedJob(f"{name!r} must be a relative path without '..'")
    return path


def locate(root: Path, name: str) -> Path:
    """Where `name` really is in `root`, relative to it. Links above it are followed, as long as they stay inside."""
    path = relative(name)
    if not path.parts:
        raise RefusedJob(f"{name!r} names no file")
    parent = Path(os.path.realpath(root / path.parent))
    if not within(parent, root) or any(os.path.islink(folder) for folder in (parent, *parent.parents)):
        raise RefusedJob(f"{name!r} is behind a link that leads out of the repository")
    if any(os.path.lexists(folder) and not folder.is_dir() for folder in (parent, *parent.parents)):
        raise RefusedJob(f"{name!r} is below a file, not a folder")
    return parent.relative_to(root) / path.name


def copy_tree(tree: Path, target: Path) -> None:
    """A real copy, or a clone where the file system has them; never hard links, which share content and mode."""
    target.mkdir()
    entries = [os.fsencode(entry) + b"\0" for entry in tree.iterdir()]
    if not entries:
        return
    copy = f'exec cp {"-RPpc" if sys.platform == "darwin" else "-RPp"} "$@" "$0"'
    share = math.ceil(len(entries) / _COPIERS)
    argv = ["xargs", "-0", f"-P{_COPIERS}", f"-n{share}", "sh", "-c", copy, str(target)]
    copied = supervise(argv, cwd="/", env={"PATH": os.defpath}, seconds=_COPY_SECONDS, stdin=b"".join(entries))
    if copied.exit_code:
        cause = decode(copied.output).partition("\n")[0] or "stopped"
        raise SandboxError(f"could not copy the snapshot to {target.parent}: {cause}")


def lay_files(files: Mapping[str, bytes], tree: Path, target: Path) -> None:
    """Write `files` into `target`, which is a copy of `tree` or an empty layer above it."""
    for name, content in files.items():
        path = locate(tree, name)
        old, new = tree / path, target / path
        replaced = os.lstat(old).st_mode if os.path.lexists(old) else 0
        if stat.S_ISDIR(replaced) or (new.is_dir() and not new.is_symlink()):
            raise RefusedJob(f"{name!r} is a folder")
        try:
            new.parent.mkdir(parents=True, exist_ok=True)
            new.unlink(missing_ok=True)
        except (FileExistsError, NotADirectoryError) as error:
            raise RefusedJob(f"{name!r} is below a file, not a folder") from error
        new.write_bytes(content)
        if stat.S_ISREG(replaced) and replaced & stat.S_IXUSR:
            new.chmod(0o755)


def find_borrowed(names: Iterable[str], checkout: Path, tree: Path, target: Path) -> dict[Path, Path]:
    """Each borrowed path's place in the tree and its source. What the snapshot has itself is not borrowed."""
    found: dict[Path, Path] = {}
    for name in sorted(names, key=lambda name: len(relative(name).parts)):
        source = locate(checkout, name)
        if ".git" in (part.lower() for part in source.parts):
            raise RefusedJob(f"{name!r} is git's own data, which a job may not borrow")
        place = locate(tree, name)
        if os.path.lexists(tree / place) or not os.path.lexists(checkout / source):
            continue
        if os.path.lexists(target / place):
            raise RefusedJob(f"{name!r} is borrowed read-only from the checkout, so no file can be put there")
        if found.keys().isdisjoint(place.parents):
            found[place] = checkout / source
    return found


def link_borrowed(source: Path, place: Path) -> None:
    """For back ends that cannot mount. `node_modules` is rebuilt, so that its workspace links lead into the copy."""
    is_scope = source.parent.name == "node_modules" and source.name.startswith(("@", ".bin"))
    if (source.name == "node_modules" or is_scope) and source.is_dir() and not source.is_symlink():
        place.mkdir()
        for entry in source.iterdir():
            if entry.is_symlink():
                (place / entry.name).symlink_to(os.readlink(entry))
            else:
                link_borrowed(entry, place / entry.name)
    else:
        place.symlink_to(source)


def collect(scratch: Path, name: str) -> bytes | None:
    """The content of a regular file of bearable size, reached through no link at all."""
    with ExitStack() as opened:
        descriptor = None
        try:
            for part in (str(scratch), *relative(name).parts):
                descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
        except OSError:
            return None
        assert descriptor is not None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > COLLECT_BYTES:
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size)
