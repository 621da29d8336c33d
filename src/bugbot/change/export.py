"""Trees as folders: raw blobs, so no filter, attribute or hook has a say."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bugbot.change.objects import EXECUTABLE, SUBMODULE, SYMLINK, Change, ObjectStore
from bugbot.files import locked, write_atomically


class Exports:
    """Folders for the sandbox, one per tree. They share unchanged files as hard links and are never written to."""

    def __init__(self, store: ObjectStore, folder: Path) -> None:
        self.store = store
        self.folder = folder

    def path(self, tree: str) -> Path:
        target = self.folder / tree
        if target.exists():
            return target
        with locked(self.folder / "lock"):
            if not target.exists():
                self._export(tree, target)
        return target

    def _export(self, tree: str, target: Path) -> None:
        model = next((path for path in self.folder.iterdir() if len(path.name) == len(tree)), None)
        with tempfile.TemporaryDirectory(prefix="tmp", dir=self.folder) as scratch:
            draft = Path(scratch, "tree")
            if model:
                link_tree(str(model), str(draft))
            draft.mkdir(exist_ok=True)
            lay_out(self.store, draft, self.store.changes(model.name if model else self.store.repo.tree(""), tree))
            draft.rename(target)

    def keep_only(self, trees: Iterable[str]) -> None:
        kept = {"lock", *trees}
        with locked(self.folder / "lock"):
            for path in list(self.folder.iterdir()):
                if path.name not in kept:
                    # Renamed first, so that a kill never leaves half a tree under a tree's name.
                    shutil.rmtree(path.rename(path.with_name(f"old-{path.name}")))


def link_tree(source: str, target: str) -> None:
    os.mkdir(target)
    for entry in os.scandir(source):
        if entry.is_dir(follow_symlinks=False):
            link_tree(entry.path, f"{target}/{entry.name}")
        elif entry.is_symlink():
            os.symlink(os.readlink(entry.path), f"{target}/{entry.name}")
        else:
            os.link(entry.path, f"{target}/{entry.name}")


def update_reading_copy(store: ObjectStore, folder: Path, tree: str) -> None:
    """Make `folder` show `tree`, for agents. It shares no file with the sandbox, and a link is a file naming
    its target."""
    marker = folder.with_suffix(".tree")
    with locked(folder.with_suffix(".lock")):
        shown = marker.read_text() if marker.exists() and folder.exists() else ""
        if shown == tree:
            return
        marker.unlink(missing_ok=True)
        if not shown or not store.sizes([shown]):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            shown = store.repo.tree("")
        lay_out(store, folder, store.changes(shown, tree), links=False)
        write_atomically(marker, tree.encode())


def lay_out(store: ObjectStore, folder: Path, changes: list[Change], links: bool = True) -> None:
    # git itself refuses such paths, but a fetched commit can hold them.
    changes = [change for change in changes if not {"..", ".git"} & set(change.path.lower().split("/"))]
    for change in changes:
        if change.before and change.before.mode != SUBMODULE:
            path = folder / change.path
            path.unlink(missing_ok=True)
            with suppress(OSError):  # an empty folder would import as a package
                while (path := path.parent) != folder:
                    path.rmdir()
    added = [(f"{folder}/{c.path}", c.after) for c in changes if c.after and c.after.mode != SUBMODULE]
    for parent in {path.rpartition("/")[0] for path, _ in added}:  # before any link exists to be followed
        os.makedirs(parent, exist_ok=True)
    for (name, entry), data in zip(added, store.stream([entry.blob for _, entry in added]), strict=True):
        if links and entry.mode == SYMLINK:
            os.symlink(os.fsdecode(data), name)
        else:
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
            with open(os.open(name, flags, 0o755 if entry.mode == EXECUTABLE else 0o644), "wb") as file:
                file.write(data)
