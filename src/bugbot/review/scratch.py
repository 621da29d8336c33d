"""Untracked files that the code does not use, and that a clean verdict therefore does not depend on."""

from pathlib import PurePosixPath

from bugbot.change.classify import is_kind, is_log, is_test, skip_reason
from bugbot.change.git import run_git, split_paths
from bugbot.state.model import State
from bugbot.workspace import Workspace

MAX_SCRATCH_FILES = 50


def unused_scratch(workspace: Workspace, state: State) -> list[str]:
    """The untracked files that no other file mentions and no tool loads by name."""
    base = workspace.store.entries(state.subject.base_tree) if state.subject.untracked else {}
    candidates = [path for path in state.subject.untracked if path not in base and not is_kind("implicit", path)]
    return [
        path
        for path in candidates[:MAX_SCRATCH_FILES]
        if not is_used(workspace, state, path, PurePosixPath(path).name.partition(".")[0])
    ]


def is_unused_log(workspace: Workspace, state: State, path: str) -> bool:
    return is_log(path) and not is_used(workspace, state, path, PurePosixPath(path).name)


def is_used(workspace: Workspace, state: State, path: str, name: str) -> bool:
    found = run_git(
        workspace.repo.root, "grep", "-lzwF", "--no-color", "-e", name, state.head, "--", env=workspace.store.env
    )
    users = {hit.partition(":")[2] for hit in split_paths(found.stdout)} - {path}
    return found.returncode > 1 or bool(users) or is_among_siblings(workspace, state, path)


def is_among_siblings(workspace: Workspace, state: State, path: str) -> bool:
    """A file in a folder of tracked files of its type may be loaded by listing that folder, as plug-ins are."""
    own = PurePosixPath(path)
    if str(own.parent) == "." or is_test(path) or skip_reason(path) == "prose":
        return False
    tracked = workspace.store.entries(state.head).keys() - set(state.subject.untracked)
    return any(other.parent == own.parent and other.suffix == own.suffix for other in map(PurePosixPath, tracked))
