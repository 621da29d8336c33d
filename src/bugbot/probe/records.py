"""What a probe knows, kept under `state.work`."""

from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct, field

from bugbot.state.model import State, editing_work

HypothesisKind = Literal["wrong-answer", "crash", "property", "performance"]
Outcome = Literal["confirmed", "refuted", "inconclusive"]


class Trial(Struct, kw_only=True, omit_defaults=True):
    """A hypothesis that has been run."""

    task: str
    round: int
    kind: HypothesisKind
    claim: str
    outcome: Outcome
    failure_mode: str = ""
    observed: str = ""  # one line
    evidence: str  # names the file with the test's source and output
    finding: str = ""


class Coverage(Struct, kw_only=True):
    """Of the module, by the probe's own test file."""

    statements: int = 0
    statements_run: int = 0
    branches: int = 0
    branches_taken: int = 0
    missing_lines: list[int] = []
    missing_branches: list[str] = []
    problem: str = ""  # why it could not be measured

    @property
    def reached(self) -> int:
        return self.statements_run + self.branches_taken

    @property
    def share(self) -> float:
        return self.reached / max(self.statements + self.branches, 1)

    def __str__(self) -> str:
        counts = (
            f"{self.statements_run} of {self.statements} statements, {self.branches_taken} of {self.branches} branches"
        )
        return "not measured" if self.problem else counts


class Probe(Struct, kw_only=True):
    head: str = ""  # the tree that was last surveyed
    content: str = ""  # that tree without the test file
    test_path: str = ""
    theirs: str = ""  # the blob at `test_path` in the user's tree
    tests: str = ""  # the blob of the test file so far
    failure: str = ""  # its output, when an edit of the code has broken it
    coverage: Coverage = field(default_factory=Coverage)
    trials: list[Trial] = []
    # For each prober of this content, the share that was covered when it started.
    started_at: dict[str, float] = {}


def probe_of(state: State) -> Probe:
    return msgspec.convert(state.work, Probe)


editing = partial(editing_work, record=Probe)


def target(state: State) -> str:
    return state.request.paths[0]
