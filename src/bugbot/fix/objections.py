"""What a verifier saw and the vote did not act on. Those who accepted a fix may simply not have tried that input."""

from bugbot.state.findings import Claim, Finding
from bugbot.state.model import Fix, Review, State
from bugbot.text import digest


def unraised(state: State) -> list[tuple[Fix, str]]:
    """The objections that are no claims yet, each as the fix and the verifier's task."""
    return [
        (fix, task)
        for fix in state.fixes_with("landed", "applied", "rejected", "dropped")
        for task, review in fix.reviews.items()
        if not review.raised and objection_in(fix, review)
    ]


def raise_objections(state: State) -> None:
    """Make each a serious claim, which a prover and a judge then have to settle."""
    for fix, task in unraised(state):
        claim = as_claim(state, state.findings[fix.finding], task, objection_in(fix, fix.reviews[task]))
        state.findings[claim.id] = claim
        fix.reviews[task].raised = True


def objection_in(fix: Fix, review: Review) -> str:
    outvoted = not review.accept and fix.status in ("landed", "applied")
    return "\n".join(filter(None, [review.reason.strip() if outvoted else "", review.other_bug.strip()]))


def as_claim(state: State, mended: Finding, task: str, objection: str) -> Finding:
    return Finding(
        id=digest(mended.id, task, length=7),
        source="verifier",
        round=state.round,
        file=mended.file,
        line=mended.line,
        title=f"Objection at the fix of: {mended.title}"[:200],
        detail=objection,
        angle=mended.angle,
        severity="S2",
        claimed="C2",
        tree=mended.tree,
        blob=mended.blob,
        anchor=mended.anchor,
        claims=[Claim(task=task, round=state.round)],
    )
