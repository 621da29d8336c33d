"""Joining findings that share a root cause, and counting their votes."""

from bugbot.state.findings import FROM_PREPASS, Finding
from bugbot.state.model import State


def merge(state: State, duplicate: Finding, cause: Finding) -> None:
    """The cause keeps the best evidence of both, so that merging never makes a bug block less."""
    if cause.status == "open" and cause.priority == "INFO" and duplicate.priority != "INFO":
        cause.rulings = []  # it was judged as a lesser thing
    if strength(duplicate) > strength(cause):
        cause.proof = duplicate.proof
        cause.round = max(cause.round, duplicate.round)
    if not cause.judged and cause.source not in FROM_PREPASS:
        cause.severity = max(cause.severity, duplicate.severity)
        cause.claimed = max(cause.claimed, duplicate.claimed)
    for member in [duplicate.id, *duplicate.duplicates]:
        state.findings[member].duplicate_of = cause.id
        cause.duplicates.append(member)
    duplicate.duplicates = []
    count_votes(state, cause)


def strength(finding: Finding) -> int:
    return 2 if finding.proved else 1 if finding.reproduced else 0


def separate(state: State, duplicate: Finding) -> None:
    cause = state.cause(duplicate.id)
    cause.duplicates.remove(duplicate.id)
    duplicate.duplicate_of = ""
    duplicate.rulings = []
    count_votes(state, cause)


def count_votes(state: State, cause: Finding) -> None:
    """A vote is a task that made the claim on its own: in the first round that had it, before being shown it."""
    members = {cause.id, *cause.duplicates}
    claims = [claim for member in members for claim in state.findings[member].claims]
    first = min((claim.round for claim in claims), default=0)
    cause.votes = max(len({c.task for c in claims if c.round == first and members.isdisjoint(c.seen)}), 1)
