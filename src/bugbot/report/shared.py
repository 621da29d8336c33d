"""What the SARIF, Markdown and HTML reports have in common."""

from collections import Counter

from bugbot.change.hunks import find_hunks, follow_line
from bugbot.change.objects import SUBMODULE, ObjectStore
from bugbot.report.model import FindingRow, Report
from bugbot.report.text import is_said_elsewhere
from bugbot.state.findings import FROM_PREPASS
from bugbot.state.model import State


def unchecked(report: Report) -> list[str]:
    """Why this report is not the whole truth. Never empty for INCOMPLETE; BUGS_FOUND can have gaps too."""
    reasons = [
        "the code has changed since this report" * report.stale,
        "the run is still going on" * report.running,
        report.stopped and f"the run stopped: {report.stopped}",
        *(reason for gate in report.gates for reason in gate.reasons if not is_said_elsewhere(reason)),
    ]
    found = list(filter(None, reasons))
    return found or [report.summary or "the run did not finish"] * (report.verdict == "INCOMPLETE")


def tally(report: Report) -> str:
    """Such as "2 critical, 1 high"."""
    numbers = Counter(row.priority.lower() for row in report.findings if row.blocking)
    return ", ".join(f"{number} {priority}" for priority, number in numbers.items())


def standing_of_proof(row: FindingRow) -> str:
    if row.source in FROM_PREPASS:
        return "pre-pass"
    return {"regression": "proved", "new": "proved", "pre-existing": "reproduced"}.get(row.outcome or "", "not proved")


def facts(row: FindingRow) -> dict[str, str]:
    """The lines that show a bug, by label."""
    base = "lacks this feature" if row.outcome == "new" else row.on_base
    reproduced = standing_of_proof(row) in ("proved", "reproduced")
    cause = row.detail.strip().rpartition("\n")[2] if row.source == "tests" else row.detail
    lines = {"input": row.input} | ({"base": base, "head": row.on_head} if reproduced else {"why": cause})
    return {label: text for label, text in lines.items() if text and text != "not run"}


def shown_tree(state: State) -> str:
    """A review speaks of the user's files, which lack the fixes that wait on the side branch."""
    return state.subject.tree if state.mode == "review" else state.head


def lines_in_shown_tree(store: ObjectStore, state: State) -> dict[str, int]:
    """The line of each finding that has one there."""
    entries = store.entries(shown_tree(state))
    pairs = {
        finding.id: (finding.blob, entry.blob)
        for finding in state.causes
        if finding.anchor and (entry := entries.get(finding.file)) and entry.mode != SUBMODULE
    }
    present = store.sizes({old for old, _ in pairs.values()})
    pairs = {name: pair for name, pair in pairs.items() if pair[0] in present}
    hunks = find_hunks(store, (pair for pair in pairs.values() if pair[0] != pair[1]))
    return {name: follow_line(hunks.get(pair, []), state.findings[name].line) for name, pair in pairs.items()}
