"""The working tree or the index as a git tree, made without touching either."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field

from bugbot.change.classify import TOO_LARGE, is_secret
from bugbot.change.git import Repository, split_paths
from bugbot.change.objects import SUBMODULE, ObjectStore
from bugbot.errors import UsageError

MAX_UNTRACKED_BYTES = 10_000_000
MAX_UNTRACKED_FILES = 20_000


@dataclass(frozen=True)
class Snapshot:
    tree: str
    untracked: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # path: why it is not in the tree


def refuse_unfinished_merge(repo: Repository) -> None:
    if (repo.git_dir / "MERGE_HEAD").exists():
        raise UsageError("a merge is in progress; commit it or run `git merge --abort`, then try again")
    if conflicts := split_paths(repo.git("ls-files", "--unmerged", "-z")):
        path = conflicts[0].partition("\t")[2]
        raise UsageError(f"{path} has an unresolved merge conflict; resolve it and `git add` it, then try again")


def take_snapshot(store: ObjectStore, staged: bool = False, ignore: Collection[str] = ()) -> Snapshot:
    """`ignore` names untracked files that are no part of the change, such as the report being written."""
    repo = store.repo
    with store.scratch() as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")} | repo.without_filters()
        if (repo.git_dir / "index").exists():
            # The copy keeps its mtime: git needs it to notice an edit made in the same instant as the last `add`.
            shutil.copy2(repo.git_dir / "index", folder / "index")
        if staged:
            return Snapshot(store.create("write-tree", env=env))
        rows = split_paths(store.git("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard", env=env))
        edited = [row[2:] for row in rows if row[0] != "?"]
        others = [row[2:] for row in rows if row[0] == "?" and row[2:] not in ignore]
        if len(others) > MAX_UNTRACKED_FILES:
            raise UsageError(
                f"{len(others):,} untracked files is over the limit of {MAX_UNTRACKED_FILES:,}; "
                "add build output to .gitignore, or use --staged"
            )
        left_out = {path.rstrip("/"): reason for path in others if (reason := why_left_out(repo, path))}
        untracked = [path for path in others if path.rstrip("/") not in left_out]
        paths = b"".join(os.fsencode(path) + b"\0" for path in [*edited, *untracked])
        store.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths, env=env)
        tree = store.create("write-tree", env=env)
    if (repo.root / ".gitmodules").exists():
        # Edits inside a submodule change no tree id. Asking about them would run its filters, so all are listed.
        left_out |= {path: "submodule" for path, entry in store.entries(tree).items() if entry.mode == SUBMODULE}
    return Snapshot(tree, untracked, left_out)


def why_left_out(repo: Repository, path: str) -> str:
    if path.endswith("/"):
        return "submodule"  # a nested repository
    if is_secret(path):
        return "secret"
    return TOO_LARGE if (repo.root / path).lstat().st_size > MAX_UNTRACKED_BYTES else ""
