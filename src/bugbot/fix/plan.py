"""What the fixes wait for, and when fixing has stalled. Pure functions of the state."""

from bugbot.review.standing import blocking, unjudged, unproved
from bugbot.state.findings import Finding
from bugbot.state.model import Fix, State

FIXER_BATCH = 10
VERIFIER_BATCH = 20
MAJORITY = 2  # of at most three verifiers
MAX_REJECTED = 2
MAX_ATTEMPTS = 4  # counting those that were dropped through no fault of their own


def in_progress(state: State) -> list[Fix]:
    return state.fixes_with("proposed", "tested")


def just_landed(state: State) -> list[Fix]:
    """The fixes that no round has seen."""
    return [fix for fix in state.fixes_with("landed") if fix.edits and fix.round == state.round]


def attempts(state: State, finding: Finding) -> list[Fix]:
    return [fix for fix in state.fixes if fix.finding == finding.id]


def given_up(state: State, finding: Finding) -> str:
    """Why no further fixer is started for an open finding, or ""."""
    earlier = [fix for fix in attempts(state, finding) if not fix.forgiven]
    rejected = [fix for fix in earlier if fix.status == "rejected"]
    if any(fix.status == "landed" for fix in earlier):
        return f"{finding.id} is open again after its fix"
    if len(rejected) >= MAX_REJECTED or len(earlier) >= MAX_ATTEMPTS:
        last = earlier[-1].reason[:200]
        return f"{len(earlier)} fixes for {finding.id} failed (the last: {last}); a new start tries again"
    return ""


def needs_own_fixer(state: State, finding: Finding) -> bool:
    """A fixer with ten findings leaves the hard one undone."""
    earlier = attempts(state, finding)
    return len(earlier) > 1 and not earlier[-1].edits


def went_in_circles(state: State) -> bool:
    return len(set(state.history)) < len(state.history)


def stalls(state: State) -> list[str]:
    reasons = [reason for finding in blocking(state) if (reason := given_up(state, finding))]
    if went_in_circles(state):
        reasons.append("the fixes brought back an earlier version of the code")
    return [f"stalled: {reason}. Mend it by hand, or dismiss it" for reason in reasons]


def fixable(state: State) -> list[Finding]:
    if in_progress(state) or went_in_circles(state) or not (state.prepass and state.prepass.sandbox):
        return []
    unsettled = {finding.id for finding in [*unproved(state), *unjudged(state)]}
    return [finding for finding in blocking(state) if finding.id not in unsettled and not given_up(state, finding)]


def fixer_groups(state: State) -> list[list[Finding]]:
    """The findings that may share a fixer. The hard ones of one function stay together, or their edits would
    collide."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in fixable(state):
        place = (finding.file, finding.anchor.function if finding.anchor else "")
        groups.setdefault(place if needs_own_fixer(state, finding) else (), []).append(finding)
    return list(groups.values())


def rulings_needed(fix: Fix) -> int:
    """The fewest further rulings that could decide a fix. One without edits only adds a passing test, and needs
    none."""
    accepted = sum(review.accept for review in fix.reviews.values())
    return max(MAJORITY - max(accepted, len(fix.reviews) - accepted), 0) if fix.edits else 0


def is_accepted(fix: Fix) -> bool:
    return not fix.edits or sum(review.accept for review in fix.reviews.values()) >= MAJORITY


def awaiting_verifiers(state: State) -> list[list[Finding]]:
    """One list for each verifier's seat: two at first, and a third only where those disagree."""
    if state.fixes_with("proposed"):
        return []
    fixes = state.fixes_with("tested")
    return [[state.findings[fix.finding] for fix in fixes if rulings_needed(fix) > seat] for seat in range(MAJORITY)]
