"""What a build keeps under `state.work`."""

from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct

from bugbot.state.model import State, editing_work

# Who asked for a criterion. Those up to "direction" come from the user.
Source = Literal["goal", "eval", "standard", "direction", "planner", "challenger", "assessor"]
RulingName = Literal["approved", "needs-changes", "blocked"]


class CommandRun(Struct, kw_only=True):
    tree: str
    passed: bool
    output: str


class Assessment(Struct, kw_only=True):
    tree: str
    ruling: RulingName
    evidence: str


class Criterion(Struct, kw_only=True):
    """Never removed or reworded. It holds for a tree if its command passes there and an assessor approved it there."""

    id: str
    text: str
    source: Source
    cycle: int
    command: str = ""
    by_command: bool = False  # the user's own command, which decides alone
    run: CommandRun | None = None
    assessment: Assessment | None = None
    replaced: list[str] = []  # why assessors replaced its command

    def awaits_run(self, tree: str) -> bool:
        return bool(self.command) and not (self.run and self.run.tree == tree)

    def awaits_assessor(self, tree: str) -> bool:
        return not self.by_command and not (self.assessment and self.assessment.tree == tree)

    def standing(self, tree: str) -> RulingName | Literal["unchecked"]:
        if self.awaits_run(tree) or self.awaits_assessor(tree):
            return "unchecked"
        if self.assessment and self.assessment.ruling != "approved":
            return self.assessment.ruling
        return "needs-changes" if self.run and not self.run.passed else "approved"


class Plan(Struct, kw_only=True):
    text: str
    ruling: Literal["unchallenged", "accepted", "blocked"] = "unchallenged"
    objections: str = ""


class Result(Struct, kw_only=True):
    """What a cycle's review, tests and criteria came to."""

    content: str  # a digest of the code, without the regression tests
    findings: list[str]  # the ids of those that block
    unmet: list[str]  # criteria that need changes
    blocked: list[str]  # criteria that need the user
    troubles: list[str]  # what kept the tests or the linters from running
    failing_tests: int
    criteria: int

    @property
    def mendable(self) -> set[str]:
        """The problems that a builder can work on."""
        return {*self.findings, *self.unmet, *self.troubles}


class Cycle(Struct, kw_only=True):
    stage: Literal["plan", "build", "review"]
    plans: list[Plan] = []
    start: str = ""  # the head on which its builder works
    edited_lines: int = 0
    unfinished: str = ""  # what its builder said it could not do
    result: Result | None = None


class Build(Struct, kw_only=True):
    goal: str = ""
    directions: list[str] = []
    criteria: list[Criterion] = []
    cycles: list[Cycle] = []
    rules: str = ""  # a digest of the standards under which the criteria were assessed
    max_cycles: int = 0
    cycles_before: int = 0  # those before the last direction, which do not count against the cap
    keep_going: bool = False
    excused: int = 0  # the number of the cycle whose stall the user has answered

    @property
    def cycle(self) -> Cycle:
        return self.cycles[-1]

    def add(self, text: str, source: Source) -> Criterion:
        """The criterion with this wording, made if it is new."""
        text = " ".join(text.split())
        if known := next((criterion for criterion in self.criteria if criterion.text == text), None):
            return known
        number = len(self.criteria) + 1
        self.criteria.append(Criterion(id=f"c{number}", text=text, source=source, cycle=len(self.cycles)))
        return self.criteria[-1]

    def having(self, tree: str, *standings: str) -> list[Criterion]:
        return [criterion for criterion in self.criteria if criterion.standing(tree) in standings]


def build_of(state: State) -> Build:
    return msgspec.convert(state.work, Build)


editing = partial(editing_work, record=Build)
