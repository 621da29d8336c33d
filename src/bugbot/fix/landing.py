"""The engine's two steps in a wave of fixes: testing them before verifiers see them, and landing them after."""

from bugbot.fix.plan import is_accepted
from bugbot.fix.trial import Trial
from bugbot.review.coverage import content_digest
from bugbot.review.syncing import move_head
from bugbot.workspace import Workspace


def test_fixes(workspace: Workspace) -> None:
    state = workspace.run.load()
    kept, tree = Trial(workspace, state).sift(state.fixes_with("proposed"))
    for fix in kept:
        fix.status = "tested"
    with workspace.run.edit() as now:
        now.fixes, now.candidate = state.fixes, tree


def land_fixes(workspace: Workspace) -> None:
    state = workspace.run.load()
    tested = state.fixes_with("tested")
    for fix in tested:
        if not is_accepted(fix):
            reasons = " / ".join(review.reason for review in fix.reviews.values() if not review.accept)
            fix.status, fix.reason = "rejected", f"verifiers rejected it: {reasons}"
    kept, tree = Trial(workspace, state).sift(state.fixes_with("tested"))
    for fix in kept:
        fix.status = "landed"
    with workspace.run.edit() as now:
        # The order of the list is the order of the commits.
        now.fixes, now.candidate = [fix for fix in state.fixes if fix not in kept] + kept, ""
        if kept:
            now.history = now.history or [content_digest(now)]
            if now.behaviour and now.behaviour.head == now.head:
                now.behaviour.head = tree
            move_head(workspace, now, tree)
            if any(fix.edits for fix in kept):
                now.history.append(content_digest(now))
