"""The build's sections of the HTML report."""

from collections.abc import Iterable

from markupsafe import Markup

from bugbot.build.convergence import trend
from bugbot.build.records import Criterion, build_of
from bugbot.state.model import State
from bugbot.text import plain


def tag(name: str, *parts: str) -> Markup:
    """An element whose parts are escaped, unless they are markup already."""
    body = Markup().join(part if isinstance(part, Markup) else plain(part) for part in parts)
    return Markup("<{0}>{1}</{0}>").format(name, body)


def folded(summary: str, texts: Iterable[str]) -> Markup:
    return tag("details", tag("summary", summary), *(tag("pre", text) for text in texts if text))


def criterion_row(criterion: Criterion, head: str) -> Markup:
    evidence = criterion.assessment.evidence if criterion.assessment else ""
    details = folded(criterion.text, [evidence, criterion.command, criterion.run.output if criterion.run else ""])
    cells = (criterion.id, criterion.standing(head), f"{criterion.source}, cycle {criterion.cycle}", details)
    return tag("tr", *(tag("td", cell) for cell in cells))


def sections(state: State) -> list[tuple[str, Markup]]:
    build = build_of(state)
    heading = tag("tr", *(tag("th", title) for title in ("Id", "Standing", "From", "Criterion")))
    cycles = (
        folded(line, [text for plan in cycle.plans for text in (plan.text, f"{plan.ruling}\n{plan.objections}")])
        if cycle.plans
        else tag("p", line)
        for line, cycle in zip(trend(build), build.cycles, strict=True)
    )
    return [
        ("Goal", tag("div", *(tag("pre", text) for text in (build.goal, *build.directions)))),
        ("Cycles", tag("div", *cycles)),
        ("Criteria", tag("table", heading, *(criterion_row(criterion, state.head) for criterion in build.criteria))),
    ]
