"""The records of a `spec` run. `Work` lies in the state file, and each version of the model in a file beside it."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from bugbot.change.hunks import split_lines
from bugbot.files import write_atomically
from bugbot.spec.summary import Strict, Summary
from bugbot.state.model import Record, State, editing_work
from bugbot.text import digest
from bugbot.workspace import Workspace

ChangeKind = Literal["bug-fix", "clarification", "suspicious-adaptation"]
Move = tuple[str, str, str]  # a resource, and its state before and after


class Step(Strict, kw_only=True):
    call: str
    by: str | None = None
    args: dict[str, Any] = {}
    save: str = ""
    expect: int | None = None


Steps = Annotated[list[Step], Meta(min_length=1, max_length=60)]


class Case(Strict, kw_only=True):
    steps: Steps
    example: str = ""
    readings: dict[str, int] = {}


class Breaker(Strict, kw_only=True):
    steps: Steps
    sabotage: str


class Model(Record, kw_only=True):
    summary: Summary
    source: str = ""
    cases: dict[str, Case] = {}
    breakers: dict[str, Breaker] = {}  # by invariant
    assumptions: dict[str, str] = {}
    waivers: dict[str, str] = {}  # by item of the summary: why the model cannot show it


class Done(Record, kw_only=True):
    """A step as it went."""

    call: str
    by: Any
    args: dict[str, Any]
    status: int
    body: Any
    allowed: list[str] = []  # the rules that let it through
    refused_by: str = ""
    moves: list[Move] = []
    broken: dict[str, str] = {}


class Trace(Record, kw_only=True):
    steps: list[Done]
    error: str = ""
    readings: dict[str, int] = {}
    consulted: list[str] = []  # the unknowns whose reading was asked for


class Attack(Record, kw_only=True):
    """A sequence that breaks `invariant`, or ends differently under the readings `among` of `unknown`."""

    steps: list[Step]
    invariant: str = ""
    unknown: str = ""
    among: list[int] = []
    readings: dict[str, int] = {}


class Flaw(Record, kw_only=True):
    """What a finding in a spec has beyond the usual."""

    attack: Attack
    model: str  # the version on which it was found
    traces: list[Trace]
    lines: list[int]
    cause: str = ""
    wording: str = ""
    vanished: int = 0  # the number of the change since which it no longer shows


class Change(Record, kw_only=True):
    number: int
    task: str
    claimed: ChangeKind
    kind: ChangeKind
    reason: str
    lines: list[int]
    diff: str
    replayed: int
    vanished: list[str] = []


class Crash(Record, kw_only=True):
    error: str
    steps: list[Step]


class Searched(Record, kw_only=True):
    model: str
    sequences: int = 0
    calls: int = 0
    crashes: list[Crash] = []
    never_accepted: list[str] = []
    out_of_time: bool = False
    problem: str = ""


class Coverage(Record, kw_only=True):
    """What attackers have run."""

    sequences: int = 0
    called: list[str] = []
    refused: list[str] = []
    compared: list[str] = []


class Work(Record, kw_only=True):
    key: str = ""  # a digest of the spec and the seed
    path: str = ""
    blob: str = ""
    tree: str = ""  # holds the spec and nothing else
    routes: list[str] = []
    elsewhere: list[str] = []
    first_task: int = 0  # the tasks before it were for another key
    earlier: list[str] = []  # what was open under that key
    no_sandbox: str = ""
    no_api: str = ""
    summary: Summary | None = None
    draft: str = ""
    model: str = ""
    assumptions: dict[str, str] = {}
    waivers: dict[str, str] = {}
    searched: Searched | None = None
    coverage: Coverage = field(default_factory=Coverage)
    flaws: dict[str, Flaw] = {}  # by finding
    changes: list[Change] = []


def work_of(state: State) -> Work:
    return msgspec.convert(state.work, Work)


editing = partial(editing_work, record=Work)


def spec_lines(workspace: Workspace, work: Work) -> list[str]:
    return split_lines(workspace.store.read(work.blob))


def save_model(workspace: Workspace, model: Model) -> str:
    data = msgspec.json.encode(model)
    write_atomically(workspace.run.folder / "models" / f"{digest(data)}.json", data)
    return digest(data)


def load_model(workspace: Workspace, version: str) -> Model:
    return msgspec.json.decode((workspace.run.folder / "models" / f"{version}.json").read_bytes(), type=Model)
