"""A finding, its evidence, and the score that follows from them."""

from typing import Literal

from msgspec import Struct

from bugbot.change.anchor import Anchor

Severity = Literal["S1", "S2", "S3"]
Confidence = Literal["C1", "C2", "C3"]
Priority = Literal["CRITICAL", "HIGH", "INFO"]
Kind = Literal["missing", "wrong", "unclear"]
ProofOutcome = Literal["regression", "new", "pre-existing", "refuted", "flaky", "error"]
Status = Literal["open", "fixed", "refuted", "set-aside", "dismissed"]

PRIORITIES: tuple[Priority, ...] = ("CRITICAL", "HIGH", "INFO")
PROVED = ("regression", "new")
FROM_PREPASS = ("lint", "tests")
BEHAVIOUR = "behaviour"


class Proof(Struct, kw_only=True, omit_defaults=True):
    outcome: ProofOutcome
    path: str  # where it runs, and where a fix keeps it as a regression test
    blob: str
    evidence: str  # names the file with its source and output
    base_tree: str
    on_base: str  # one line each
    on_head: str


class Evidence(Struct, kw_only=True):
    """The bulky part of a proof, kept in a file of its own."""

    source: str
    control: str = ""
    base_output: str = ""
    head_output: str = ""
    control_output: str = ""


class Claim(Struct, kw_only=True, omit_defaults=True):
    task: str
    round: int
    seen: list[str] = []  # findings that the task had been shown by then


class Ruling(Struct, kw_only=True, omit_defaults=True):
    task: str
    keep: bool
    reason: str = ""


class Finding(Struct, kw_only=True, omit_defaults=True):
    id: str
    source: str  # the role or the check that raised it
    round: int
    file: str
    line: int
    title: str
    detail: str = ""
    input: str = ""
    angle: str = ""
    kind: Kind = "wrong"
    severity: Severity
    claimed: Confidence
    tree: str  # the head for which `line`, `proof` and `gone` hold
    blob: str = ""  # the content in which `line` counts
    anchor: Anchor | None = None  # None: no valid file and line
    claims: list[Claim] = []
    duplicates: list[str] = []
    duplicate_of: str = ""
    votes: int = 1
    proof: Proof | None = None
    prover_tried: bool = False
    rulings: list[Ruling] = []
    blamed: bool = False  # its proof fails on base too, but a judge found that the change is the cause
    gone: bool = False  # head no longer has it
    dismissed: str = ""  # the user's reason

    @property
    def outcome(self) -> ProofOutcome | None:
        return self.proof.outcome if self.proof else None

    @property
    def proved(self) -> bool:
        return self.outcome in PROVED

    @property
    def reproduced(self) -> bool:
        """Its proof fails on head, whether or not the change is to blame."""
        return self.proved or self.outcome == "pre-existing"

    @property
    def confidence(self) -> Confidence:
        if self.reproduced:
            return "C3"
        levels: tuple[Confidence, ...] = ("C1", "C2", "C3")
        claimed = self.claimed if self.anchor or self.source in FROM_PREPASS else "C1"
        return levels[min(levels.index(claimed) + (self.votes > 1), 2)]

    @property
    def score(self) -> int:
        return int(self.severity[1]) * int(self.confidence[1])

    @property
    def is_unweighed(self) -> bool:
        """A difference in behaviour that nobody has called a bug. Its proof shows only that something changed."""
        return self.source == BEHAVIOUR and not self.duplicates and not any(ruling.keep for ruling in self.rulings)

    @property
    def priority(self) -> Priority:
        if self.is_unweighed:
            return "INFO"
        return "CRITICAL" if self.score >= 6 else "HIGH" if self.score >= 4 or self.reproduced else "INFO"

    @property
    def is_lead(self) -> bool:
        """A linter's hint. No judge sees it, so it can never stand for a claim."""
        return self.source in FROM_PREPASS and self.priority == "INFO"

    @property
    def serious(self) -> bool:
        """Worth an agent's attempt to prove."""
        return self.severity != "S1" or self.priority != "INFO"

    @property
    def judged(self) -> bool:
        """A proved finding is set aside only when a second judge agrees."""
        needed = 2 if self.reproduced and not self.is_unweighed else 1
        return any(ruling.keep for ruling in self.rulings) or len(self.rulings) >= needed

    @property
    def status(self) -> Status:
        if self.dismissed:
            return "dismissed"
        if self.judged and not any(ruling.keep for ruling in self.rulings):
            return "set-aside"
        if self.gone:
            return "fixed"
        if self.outcome == "refuted" and (self.prover_tried or not self.serious):
            return "refuted"
        return "open"

    @property
    def rank(self) -> tuple[int, bool, int, int, str, int]:
        """Sorts the worst first."""
        return (PRIORITIES.index(self.priority), not self.proved, -self.score, -self.votes, self.file, self.line)
