"""What a verifier saw and the vote did not act on. Those who accepted a fix may simply not have tried that input."""

from bugbot.state.findings import Claim, Finding
from bugbot.state.model import Fix, Review, State
from bugbot.text import digest


def raise_objections(state: State) -> None:
    """Make each a serious claim, which a prover and a judge then have to settle."""
    for fix in state.fixes_with("landed", "applied", "rejected", "dropped"):
        for task, review in fix.reviews.items():
            if not review.raised and (objection := objection_in(fix, review)):
                claim = as_claim(state, state.findings[fix.finding], task, objection)
                state.findings[claim.id] = claim
                review.raised = True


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
