"""Where each finding stands: what it waits for, and whether it blocks. Pure functions of the state."""

from bugbot.review.coverage import in_paths
from bugbot.state.findings import FROM_PREPASS, Finding
from bugbot.state.model import State


def in_view(state: State) -> list[Finding]:
    """The causes that this run answers for. Asking for some paths hides what earlier runs found in the others."""
    if not state.request.paths:
        return state.causes
    elsewhere = {file.path for file in state.files if not in_paths(state, file.path)}
    partial = {sweep.round for sweep in state.sweeps if sweep.partial}
    return [f for f in state.causes if f.file not in elsewhere or (f.claims and f.round in partial)]


def counts(state: State, finding: Finding) -> bool:
    """CRITICAL or HIGH, and the change's doing."""
    if finding.priority == "INFO":
        return False
    return finding.outcome != "pre-existing" or state.request.whole or finding.blamed


def blocking(state: State) -> list[Finding]:
    return [finding for finding in in_view(state) if finding.status == "open" and counts(state, finding)]


def just_found(state: State) -> list[Finding]:
    """The bugs that the latest round added, fixed since or not."""
    return [f for f in state.causes if f.round == state.round and f.status in ("open", "fixed") and counts(state, f)]


def unproved(state: State) -> list[Finding]:
    """The claims that wait for their one prover: serious ones and, when fixing, all that a judge has kept."""
    if not (state.prepass and state.prepass.sandbox):
        return []
    return [
        finding
        for finding in in_view(state)
        if finding.status == "open" and finding.claims and (finding.serious or (state.request.fix and finding.judged))
        if not finding.reproduced and not finding.prover_tried
    ]


def unjudged(state: State) -> list[Finding]:
    return [f for f in in_view(state) if f.status == "open" and f.source not in FROM_PREPASS and not f.judged]


def stale(state: State) -> list[Finding]:
    """The findings that have not been checked against the present head and base."""
    base = state.subject.base_tree
    return [
        finding
        for finding in state.findings.values()
        if finding.source not in FROM_PREPASS
        if finding.tree != state.head or (finding.proof and finding.proof.base_tree != base)
    ]
