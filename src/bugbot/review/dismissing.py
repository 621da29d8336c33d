"""Dismissals: a finding stays away for as long as its code does not change."""

from pathlib import Path

from bugbot.change.anchor import Anchor, find_anchor
from bugbot.change.git import Repository
from bugbot.change.objects import ObjectStore
from bugbot.settings.dismissals import Dismissal, load_dismissals
from bugbot.state.findings import Finding
from bugbot.state.merging import separate
from bugbot.state.model import State
from bugbot.text import digest

STAND_IN = "dismissal"  # the source of a finding that this run knows only as a dismissal


def own_file(repo: Repository) -> Path:
    return repo.home / "dismissed.yaml"


def own_dismissals(repo: Repository) -> list[Dismissal]:
    file = own_file(repo)
    return load_dismissals(file.read_bytes(), str(file)) if file.exists() else []


def dismissal_of(store: ObjectStore, state: State, finding: Finding, reason: str) -> Dismissal:
    """A finding with no place in head holds for the whole content of its file."""
    source = store.read_path(state.head, finding.file)
    anchor = finding.anchor if finding.anchor and find_anchor(finding.file, source or b"", finding.anchor) else None
    anchor = anchor or whole_file(source)
    return Dismissal(
        id=finding.id,
        file=finding.file,
        title=finding.title,
        reason=reason,
        function=anchor.function,
        code=anchor.code,
        line=anchor.text,
    )


def whole_file(source: bytes | None) -> Anchor:
    return Anchor(function="", code=digest("file", source or b""), text="")


def apply_dismissals(store: ObjectStore, state: State) -> None:
    """Mark the findings whose dismissal holds for head. One from another run gets a stand-in that hunters can
    be told of."""
    reasons: dict[str, str] = {}
    changed = {file.path for file in state.files}
    for dismissal in state.dismissals:
        if dismissal.id not in state.findings and dismissal.file not in changed:
            continue
        source = store.read_path(state.head, dismissal.file)
        anchor = Anchor(function=dismissal.function, code=dismissal.code, text=dismissal.line)
        line = 1 if anchor == whole_file(source) else find_anchor(dismissal.file, source or b"", anchor)
        if line is None:
            continue
        reasons[dismissal.id] = dismissal.reason or "dismissed"
        if dismissal.id not in state.findings:
            state.findings[dismissal.id] = stand_in(state, dismissal, anchor, line, store.write(source or b""))
            for twin in state.causes:  # one that was judged without knowing of the dismissal
                if (twin.file, twin.anchor) == (dismissal.file, anchor) and twin.status == "open":
                    twin.rulings = []
    for finding in list(state.findings.values()):
        finding.dismissed = reasons.get(finding.id, "")
        if finding.dismissed and finding.duplicate_of:
            separate(state, finding)
        if finding.source == STAND_IN and not finding.dismissed:
            for duplicate in list(finding.duplicates):
                separate(state, state.findings[duplicate])
            if not finding.claims:
                del state.findings[finding.id]


def stand_in(state: State, dismissal: Dismissal, anchor: Anchor, line: int, blob: str) -> Finding:
    return Finding(
        id=dismissal.id,
        source=STAND_IN,
        round=0,
        file=dismissal.file,
        line=line,
        title=dismissal.title,
        severity="S1",
        claimed="C2",
        tree=state.head,
        blob=blob,
        anchor=anchor,
    )


def dismissed_twin(state: State, finding: Finding) -> Finding | None:
    """A dismissed finding on the very same line: the same bug in other words, unless a judge says otherwise."""
    twins = (other for other in state.causes if other.dismissed and other.file == finding.file)
    return next((other for other in twins if finding.anchor and other.anchor == finding.anchor), None)
