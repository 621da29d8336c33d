"""What the formats of the report have in common."""

from collections import Counter

from bugbot.report.model import FindingRow, Report
from bugbot.review.verdict import NO_FULL_ROUND
from bugbot.state.findings import FROM_PREPASS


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


def is_said_elsewhere(reason: str) -> bool:
    return reason == NO_FULL_ROUND or "blocking finding" in reason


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
    cause = row.detail.partition("\n")[0] if row.source == "tests" else row.detail
    lines = {"input": row.input} | (
        {"base": base, "head" if base else "shows": row.on_head} if reproduced else {"why": cause}
    )
    return {label: text for label, text in lines.items() if text and text != "not run"}
