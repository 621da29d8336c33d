"""Carrying the fixes that wait for `apply` over to the user's present content."""

from contextlib import suppress

from bugbot.errors import SandboxError
from bugbot.fix.edits import Conflict, patch
from bugbot.fix.objections import raise_objections
from bugbot.review.proofs import rerun
from bugbot.state.model import Fix, State
from bugbot.workspace import Workspace


def carry_fixes(workspace: Workspace, state: State, edited: bool) -> str:
    """Returns the new head: the user's tree plus the fixes that are still wanted and still fit."""
    head = state.subject.tree
    dismissed = {finding.id for finding in state.findings.values() if finding.dismissed}
    if edited:  # attempts on the earlier code say nothing about this code, but what their verifiers saw may hold
        for fix in state.fixes_with("tested"):
            drop(fix, "the code changed before it was verified")
        raise_objections(state)
        state.fixes = state.fixes_with("landed", "applied")
    for fix in state.fixes_with("proposed", "tested", "landed"):
        if fix.finding in dismissed:
            drop(fix, "its finding was dismissed")
    if head == state.head:  # the user has taken over the side branch by other means
        for fix in state.fixes_with("landed"):
            fix.status = "applied"
    for fix in state.fixes_with("landed"):
        if edited and is_fixed_by_user(workspace, state, fix):
            drop(fix, "the bug is gone without it")
            continue
        try:
            patched = patch(workspace.store, head, fix.changes)
        except Conflict as conflict:
            drop(fix, str(conflict))
            continue
        if patched == head:
            fix.status = "applied"
        else:
            fix.changes, head = workspace.store.changes(head, patched), patched
    if head != state.head:
        for fix in state.fixes_with("proposed", "tested"):
            drop(fix, "the code changed before it was verified")
    return head


def drop(fix: Fix, reason: str) -> None:
    fix.status, fix.reason = "dropped", reason


def is_fixed_by_user(workspace: Workspace, state: State, fix: Fix) -> bool:
    with suppress(SandboxError):
        for finding in state.mended_by([fix]):
            # With other work waiting, the user's tree may pass only because it lacks the code that has the bug.
            if finding.proof and finding.reproduced and all(other.finding for other in state.fixes_with("landed")):
                return rerun(workspace, state.subject.tree, finding.proof).status == "passed"
    return False
