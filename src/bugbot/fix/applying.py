"""`apply`: bringing fixes into the working tree as a three-way patch, all or nothing, and taking them out again."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bugbot.change.objects import EXECUTABLE, Change
from bugbot.change.snapshot import refuse_unfinished_merge, take_snapshot
from bugbot.errors import UsageError
from bugbot.files import write_atomically
from bugbot.fix.edits import Conflict, patch, reverse
from bugbot.review.proofs import rerun
from bugbot.state.model import Fix, State
from bugbot.workspace import Workspace


def apply_fixes(workspace: Workspace, state: State, wanted: Sequence[str]) -> tuple[list[Fix], list[Change]]:
    waiting = state.fixes_with("landed")
    for name in wanted:
        if all(fix.finding != name for fix in waiting):
            raise UsageError(f"no fix for {name} waits to be applied; `bugbot status` lists those that do")
    if not waiting:
        raise UsageError("no fix waits to be applied; `bugbot review --fix` makes them")
    fixes = [fix for fix in waiting if not wanted or fix.finding in wanted]
    before, after = patched_worktree(workspace, state, [change for fix in fixes for change in fix.changes])
    if len(fixes) < len(waiting):
        for finding in state.mended_by(fixes):
            if finding.proof and finding.reproduced and rerun(workspace, after, finding.proof).status != "passed":
                raise UsageError(f"the fix for {finding.id} needs another of the fixes; run `bugbot apply` with no id")
    changes = write_worktree(workspace, before, after)
    for fix in state.fixes:
        fix.undoable = fix in fixes
        fix.status = "applied" if fix.undoable else fix.status
    state.undo = reverse(changes)
    return fixes, changes


def undo_apply(workspace: Workspace, state: State) -> list[Change]:
    if not state.undo:
        raise UsageError("there is no `bugbot apply` to undo")
    changes = write_worktree(workspace, *patched_worktree(workspace, state, state.undo))
    for fix in state.fixes:
        fix.status, fix.undoable = "landed" if fix.undoable else fix.status, False
    state.undo = []
    return changes


def patched_worktree(workspace: Workspace, state: State, changes: Sequence[Change]) -> tuple[str, str]:
    repo = workspace.repo
    refuse_unfinished_merge(repo)
    if state.subject.branch and repo.branch() != state.subject.branch:
        raise UsageError(f"these fixes are for the branch {state.subject.branch}; switch to it first")
    before = take_snapshot(workspace.store).tree
    try:
        return before, patch(workspace.store, before, changes)
    except Conflict as conflict:
        raise UsageError(f"{conflict}, so nothing was changed; run `bugbot review --fix` on the present code") from None


def write_worktree(workspace: Workspace, before: str, after: str) -> list[Change]:
    """A kill halfway is mended by running the command again, since a patch that is already there is no conflict."""
    changes = workspace.store.changes(before, after)
    root = workspace.repo.root
    for change in changes:
        refuse_if_unseen(workspace, change)
    contents = {change.path: checked_out(workspace, change) for change in changes}
    originals = {
        root / c.path: ((root / c.path).read_bytes() if c.before else None, mode_for(root, c)) for c in changes
    }
    try:
        for change in changes:
            put(root, root / change.path, contents[change.path], originals[root / change.path][1])
    except BaseException:
        for path, (content, mode) in originals.items():
            with suppress(OSError):
                put(root, path, content, mode)
        raise
    return changes


def refuse_if_unseen(workspace: Workspace, change: Change) -> None:
    """The snapshot misses ignored files and edits hidden by assume-unchanged. Neither may be overwritten."""
    root = workspace.repo.root
    path = root / change.path
    if path.resolve() != root.resolve() / change.path:
        raise UsageError(f"{change.path} leads through a symbolic link, so nothing was changed; apply the fix by hand")
    found = ""
    if path.is_file():
        found = workspace.store.create("hash-object", "--", change.path, env=workspace.repo.without_filters())
    expected = change.before.blob if change.before else ""
    if found != expected and not (found and path.read_bytes() == workspace.store.read(expected)):
        raise UsageError(
            f"{change.path} is not as git sees it (ignored or hidden?), so nothing was changed; move it away"
        )


def checked_out(workspace: Workspace, change: Change) -> bytes | None:
    """The new content, with the line endings that the file has on disk."""
    if change.after is None:
        return None
    store = workspace.store
    if change.before and (workspace.repo.root / change.path).read_bytes() == store.read(change.before.blob):
        return store.read(change.after.blob)
    return store.git(
        "cat-file", "--filters", f"--path={change.path}", change.after.blob, env=workspace.repo.without_filters()
    )


def mode_for(root: Path, change: Change) -> int:
    if change.before:
        return stat.S_IMODE((root / change.path).stat().st_mode)
    return 0o755 if change.after and change.after.mode == EXECUTABLE else 0o644


def put(root: Path, path: Path, content: bytes | None, mode: int) -> None:
    if content is not None:
        write_atomically(path, content, mode)
        return
    path.unlink(missing_ok=True)
    with suppress(OSError):
        while (path := path.parent) != root:
            os.rmdir(path)
