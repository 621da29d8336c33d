"""The records of the state file. state/state.schema.json is generated from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from msgspec import Struct, convert, field, to_builtins

from bugbot.behaviour.records import Behaviour
from bugbot.change.files import ChangedFile
from bugbot.change.objects import Change
from bugbot.drivers.base import Usage
from bugbot.prepass.results import LintReport, SuiteReport
from bugbot.settings.angles import Angle
from bugbot.settings.config import Config
from bugbot.settings.dismissals import Dismissal
from bugbot.state.findings import Finding

FORMAT = 1
W = TypeVar("W", bound=Struct)


class Record(Struct, kw_only=True, omit_defaults=True):
    pass


class Request(Record, kw_only=True):
    """What the user asked for, beyond the settings."""

    base: str | None = None
    head: str | None = None
    staged: bool = False
    whole: bool = False  # --all
    paths: list[str] = []
    angles: list[str] = []
    quick: bool = False
    fix: bool = False
    seed: int = 0
    topic: str = ""  # what tells runs of one mode on one branch apart
    label: str = ""  # ends the side branch's name, where each topic needs a branch of its own
    output: str = ""  # the report's file, relative to the repository
    command: str = ""  # the command line that goes on with this run

    @property
    def narrowed(self) -> bool:
        return bool(self.paths or self.angles or self.quick or self.whole)


class Subject(Record, kw_only=True):
    """The content that the user wants reviewed."""

    branch: str
    base_commit: str
    base_label: str
    base_tree: str
    commit: str  # the commit that `tree` is, or builds on
    tree: str
    untracked: list[str] = []
    left_out: dict[str, str] = {}


class Edit(Record, kw_only=True):
    finding: str = ""
    path: str
    old: str
    new: str


class Task(Record, kw_only=True):
    """One job for one fresh agent. It is done only when its `finish` was accepted."""

    id: str
    role: str
    round: int
    status: Literal["waiting", "done", "failed", "cancelled"] = "waiting"
    tree: str = ""  # what its agent sees as head, if not the run's head
    sweep: int | None = None
    angles: list[str] = []
    files: list[str] = []
    findings: list[str] = []
    shown: list[str] = []
    edits: list[Edit] = []
    notes: dict[str, str] = {}  # what its `finish` said
    attempts: int = 0  # since the user last started the run
    failure: str = ""
    agents: int = 0
    calls: int = 0
    bytes_to_agent: int = 0
    bytes_from_agent: int = 0
    usage: Usage = field(default_factory=Usage)


class Sweep(Record, kw_only=True):
    """One round's hunt of one bundle of files."""

    round: int
    files: dict[str, ChangedFile]  # as hunted
    since: dict[str, str] = {}  # for files of which only an edit is hunted: the blob that was hunted before
    angles: list[str]
    hunters: int
    rules: str  # a digest of the angles and standards in force
    content: str  # a digest of the whole change at the time
    quick: bool = False
    partial: bool = False  # asked for by path
    # Fixed when all its hunters are done and their findings judged. Quiet: it added nothing CRITICAL.
    result: Literal["running", "quiet", "noisy", "cancelled"] = "running"


class Round(Struct, kw_only=True):
    """One line of the trend."""

    added: int = 0
    open: int = 0
    failing_tests: int = 0
    edited_lines: int = 0


class Prepass(Record, kw_only=True):
    key: str  # a digest of the trees and settings that it ran on
    sandbox: str  # the back end's name; "" when none works
    problems: list[str] = []
    lint: LintReport
    suite: SuiteReport | None = None  # None until the tests have run


class Review(Record, kw_only=True):
    """A verifier's ruling on a fix."""

    accept: bool
    reason: str = ""
    other_bug: str = ""  # seen on the way, and no reason to reject this fix
    raised: bool = False  # its objection has become a finding


class Fix(Record, kw_only=True):
    """proposed, then tested (its proof and the tests pass), then landed on the side branch, then applied by the
    user."""

    finding: str  # "" for work that mends no finding, such as a test file from `probe`
    title: str = ""  # the commit's subject, where no finding gives one
    task: str
    round: int
    summary: str
    edits: list[Edit]
    status: Literal["proposed", "tested", "landed", "applied", "rejected", "dropped"] = "proposed"
    reason: str = ""  # rejected: it failed. dropped: the code moved on, through no fault of the fix
    changes: list[Change] = []
    size: int = 0
    forgiven: bool = False  # it failed before the user started the run again, and no longer counts towards a stall
    undoable: bool = False  # part of the last `apply`
    reviews: dict[str, Review] = {}


class State(Struct, kw_only=True):
    format: int = FORMAT
    id: str
    mode: str = "review"
    request: Request
    config: Config
    angles: list[Angle]
    standards: dict[str, str] = {}
    dismissals: list[Dismissal] = []
    subject: Subject
    head: str  # the subject's tree plus the fixes that wait for `apply`
    files: list[ChangedFile] = []  # base against head
    reverted: list[str] = []  # files that were hunted as changed and have been put back as they were
    edit_sizes: dict[str, int] = {}  # per file, the lines edited since it was last hunted
    prepass: Prepass | None = None
    behaviour: Behaviour | None = None
    findings: dict[str, Finding] = {}
    tasks: dict[str, Task] = {}
    sweeps: list[Sweep] = []
    rounds: list[Round] = []
    rounds_before: int = 0  # those spent on earlier content, which do not count against the cap
    fixes: list[Fix] = []
    candidate: str = ""  # head plus the fixes that wait for verifiers
    history: list[str] = []  # the content after each landing of fixes, to notice a back-and-forth
    published: str = ""  # a digest of what the side branch holds
    undo: list[Change] = []
    refusals: list[str] = []  # the scope lock's log
    notes: list[str] = []  # for the report
    paused: bool = False  # the last command handed tasks to the host, so the next one is no new start
    stopped: str = ""  # why the last start ended early
    seconds: float = 0
    work: dict[str, Any] = {}  # the records of a mode other than review, which that mode defines

    @property
    def round(self) -> int:
        return len(self.rounds)

    @property
    def cost(self) -> float:
        return sum(task.usage.cost_usd for task in self.tasks.values())

    @property
    def causes(self) -> list[Finding]:
        """The findings, each root cause once."""
        return [finding for finding in self.findings.values() if not finding.duplicate_of]

    def cause(self, finding_id: str) -> Finding:
        finding = self.findings[finding_id]
        return self.findings[finding.duplicate_of] if finding.duplicate_of else finding

    def mended_by(self, fixes: Iterable[Fix]) -> list[Finding]:
        return [self.findings[fix.finding] for fix in fixes if fix.finding]

    def tasks_with(self, *statuses: str) -> list[Task]:
        return [task for task in self.tasks.values() if task.status in statuses]

    def fixes_with(self, *statuses: str) -> list[Fix]:
        return [fix for fix in self.fixes if fix.status in statuses]

    def task_id(self, role: str, offset: int = 0) -> str:
        """An id for a new task. It ends in the run's id, so that `bugbot tool` needs nothing else."""
        return f"{role}-{len(self.tasks) + offset + 1}-{self.id}"


@contextmanager
def editing_work(state: State, record: type[W]) -> Iterator[W]:
    """A mode's own records, put back into the state when the block ends."""
    work = convert(state.work, record)
    yield work
    state.work = to_builtins(work)
