"""The HTML report's own sections for a spec: sequences, states, assumptions, the change log and the summary."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from bugbot.spec import telling
from bugbot.spec.guest.machine import TRANSITIONS
from bugbot.spec.records import Flaw, work_of
from bugbot.spec.summary import Resource, Summary
from bugbot.state.model import State
from bugbot.text import count, plain


@dataclass(frozen=True)
class Arrow:
    source: int  # places in the row of states
    target: int
    label: str
    forbidden: bool = False


def sections(state: State) -> list[tuple[str, Markup]]:
    work = work_of(state)
    if not (summary := work.summary):
        return []
    findings = sorted((f for f in state.causes if f.status == "open" and f.id in work.flaws), key=lambda f: f.rank)
    flaws = [work.flaws[finding.id] for finding in findings]
    diagrams = [(resource.id, *diagram(summary, resource, flaws)) for resource in summary.resources if resource.states]
    pages = Environment(
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["count"] = count
    template = pages.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    context = template.new_context(
        {"work": work, "summary": summary, "findings": findings, "diagrams": diagrams, "tell": telling}
    )
    wanted = {
        "Sequences": findings,
        "States": diagrams,
        "Assumptions": work.model,
        "Change log": work.model,
        "Summary": True,
    }
    return [
        (title, Markup("".join(template.blocks[title.lower().replace(" ", "_")](context))))
        for title, content in wanted.items()
        if content
    ]


def diagram(summary: Summary, resource: Resource, flaws: list[Flaw]) -> tuple[list[str], list[Arrow]]:
    """A resource's states, the transitions that the spec allows, and those that open findings make besides."""
    calls: dict[tuple[str, str], list[str]] = {}
    for transition in summary.transitions:
        if transition.resource == resource.id:
            calls.setdefault((transition.source, transition.target), []).extend(transition.via)
    allowed = set(calls)
    steps = [step for flaw in flaws for trace in flaw.traces for step in trace.steps if TRANSITIONS in step.broken]
    for step in steps:
        for kind, source, target in step.moves:
            if kind == resource.id and (source, target) not in allowed:
                calls.setdefault((source, target), []).append(step.call)
    states = list(dict.fromkeys([*resource.states, *(name for ends in calls for name in ends)]))
    return states, [
        Arrow(states.index(ends[0]), states.index(ends[1]), ", ".join(dict.fromkeys(via)), ends not in allowed)
        for ends, via in calls.items()
    ]
