"""The summary of a spec: what an extractor writes, and what is checked of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from bugbot.spec.document import covers
from bugbot.spec.guest.machine import TRANSITIONS

Id = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=60)]
Text = Annotated[str, Meta(pattern=r"\S", max_length=3000)]
Lines = Annotated[list[int], Meta(min_length=1, max_length=60)]


class Strict(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Item(Strict, kw_only=True):
    id: Id
    text: Text
    lines: Lines


class Resource(Item, kw_only=True):
    states: list[str] = []


class Endpoint(Item, kw_only=True):
    route: Text


class Invariant(Item, kw_only=True):
    implied: bool = False


class Transition(Strict, kw_only=True):
    id: Id
    resource: str
    source: str
    target: str
    via: list[str]
    lines: Lines

    @property
    def move(self) -> tuple[str, str, str]:
        return (self.resource, self.source, self.target)


class Unknown(Item, kw_only=True):
    readings: Annotated[list[Text], Meta(min_length=2, max_length=3)]


class ExampleCall(Strict, kw_only=True):
    endpoint: str
    status: int
    returns: dict[str, Any] = {}


class Example(Item, kw_only=True):
    calls: Annotated[list[ExampleCall], Meta(min_length=1)]


class Summary(Strict, kw_only=True):
    actors: list[Item]
    resources: list[Resource]
    state: list[Item]
    endpoints: Annotated[list[Endpoint], Meta(min_length=1)]
    rules: list[Item]
    invariants: Annotated[list[Invariant], Meta(min_length=1)]
    transitions: list[Transition]
    unknowns: list[Unknown]
    examples: list[Example]
    left_out: dict[str, Text] = {}

    @property
    def obligations(self) -> list[Item | Transition]:
        """What a model must show by running."""
        return [*self.endpoints, *self.rules, *self.invariants, *self.transitions, *self.unknowns, *self.examples]

    def unknown(self, name: str) -> Unknown | None:
        return next((unknown for unknown in self.unknowns if unknown.id == name), None)

    def invariant(self, name: str) -> Invariant | None:
        if name == TRANSITIONS:
            lines = sorted({line for transition in self.transitions for line in transition.lines})
            lines = lines or self.endpoints[0].lines
            return Invariant(id=name, text="A resource changes its state only in the ways listed", lines=lines)
        return next((invariant for invariant in self.invariants if invariant.id == name), None)


def bad_citation(lines: Sequence[int], spec: Sequence[str]) -> str:
    if outside := [line for line in lines if not 1 <= line <= len(spec)]:
        return f"there is no line {outside[0]}; the spec has {len(spec)}"
    return "" if any(spec[line - 1].strip() for line in lines) else "it cites only blank lines"


def problems(summary: Summary, spec: Sequence[str], routes: Sequence[str]) -> Iterator[str]:
    for item in (*summary.actors, *summary.resources, *summary.state, *summary.obligations):
        if trouble := bad_citation(item.lines, spec):
            yield f"{item.id}: {trouble}"
    for name, uses in Counter([TRANSITIONS, *(item.id for item in summary.obligations)]).items():
        if uses > 1:
            yield f"the id {name} is taken; give each item its own"
    endpoints = {endpoint.id for endpoint in summary.endpoints}
    states = {resource.id: resource.states for resource in summary.resources}
    for transition in summary.transitions:
        ends = {transition.source, transition.target}
        if len(ends) < 2 or not ends <= set(states.get(transition.resource, [])):
            yield f"{transition.id}: `source` and `target` must be two of the `states` of the resource that it names"
    for example in summary.examples:
        for call in example.calls:
            if call.endpoint not in endpoints:
                yield f"{example.id}: {call.endpoint!r} is not the id of an endpoint"
    for route in routes:
        if route not in summary.left_out and not any(covers(e.route, route) for e in summary.endpoints):
            yield f"no endpoint has the route {route!r}; add it, or give the reason in `left_out` under that key"
