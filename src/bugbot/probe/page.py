"""The HTML report's own section for a probe: every hypothesis, and what came of it."""

from markupsafe import Markup

from bugbot.probe.records import probe_of
from bugbot.state.model import State
from bugbot.text import plain

HEADINGS = ("Round", "Kind", "Hypothesis", "Outcome", "Failure mode", "Observed")


def sections(state: State) -> list[tuple[str, Markup]]:
    def row(cell: Markup, *values: object) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(cell.format(plain(str(value))) for value in values))

    rows = [
        row(Markup("<td>{}</td>"), t.round, t.kind, t.claim, t.outcome, t.failure_mode, t.observed)
        for t in probe_of(state).trials
    ]
    table = Markup("<table>{}{}</table>").format(row(Markup("<th>{}</th>"), *HEADINGS), Markup().join(rows))
    return [("Hypotheses", table)] if rows else []
