"""The code that the HTML report shows: the diff, and the lines that have findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bugbot.change.hunks import Hunk, find_hunks, split_lines
from bugbot.change.objects import ObjectStore
from bugbot.report.model import FindingRow, Report
from bugbot.report.places import shown_tree
from bugbot.state.model import State

MARGIN = 3
MAX_FILE_LINES = 600  # of diff; the lines around a finding are always shown
MAX_PAGE_LINES = 10_000


@dataclass
class Line:
    kind: str  # same, added, removed, or gap for lines that are left out
    text: str
    old: int | None = None
    new: int | None = None
    findings: list[FindingRow] = field(default_factory=list)


@dataclass
class Listing:
    path: str
    lines: list[Line]
    added: int
    removed: int
    cut: int  # changed lines that did not fit
    findings: list[FindingRow]


def listings(store: ObjectStore, state: State, report: Report, lines: dict[str, int]) -> list[Listing]:
    """The file with the worst finding first. `lines` places the findings."""
    by_file: dict[str, list[FindingRow]] = defaultdict(list)
    for row in report.findings:
        if row.id in lines:
            by_file[row.file].append(row)
    entries = store.entries(shown_tree(state))
    bases = {} if state.request.whole else {file.path: file.base for file in state.files if not file.skipped}
    heads = {path: entries[path].blob if path in entries else "" for path in [*by_file, *bases]}
    pairs = {path: (bases.get(path, head), head) for path, head in heads.items()}
    store.preload(blob for pair in pairs.values() for blob in pair)
    hunks = find_hunks(store, pairs.values())
    found, room = [], MAX_PAGE_LINES
    for path, pair in pairs.items():
        old, new = (split_lines(store.read(blob)) for blob in pair)
        whole = list(interleave(old, new, hunks[pair])) or [Line("same", "")]
        numbered = {line.new: line for line in whole if line.new}
        for row in by_file[path]:
            numbered.get(lines[row.id], whole[-1]).findings.append(row)
        kept = list(excerpt(whole, max(min(room, MAX_FILE_LINES), 0)))
        room -= len(kept)
        added, removed = (sum(line.kind == kind for line in whole) for kind in ("added", "removed"))
        cut = added + removed - sum(line.kind in ("added", "removed") for line in kept)
        found.append(Listing(path, kept, added, removed, cut, by_file[path]))
    return found


def interleave(old: Sequence[str], new: Sequence[str], hunks: Sequence[Hunk]) -> Iterator[Line]:
    position = 0
    for hunk in [*hunks, Hunk(range(len(old), len(old)), range(len(new), len(new)))]:
        shift = hunk.old.start - hunk.new.start
        yield from (Line("same", new[i], i + shift + 1, i + 1) for i in range(position, hunk.new.start))
        yield from (Line("removed", old[i], old=i + 1) for i in hunk.old)
        yield from (Line("added", new[i], new=i + 1) for i in hunk.new)
        position = hunk.new.stop


def excerpt(whole: Sequence[Line], room: int) -> Iterator[Line]:
    def around(indexes: Iterator[int]) -> set[int]:
        return {near for i in indexes for near in range(max(i - MARGIN, 0), min(i + MARGIN + 1, len(whole)))}

    changed = sorted(around(i for i, line in enumerate(whole) if line.kind != "same"))
    wanted = around(i for i, line in enumerate(whole) if line.findings).union(changed[:room])
    for number, index in enumerate(sorted(wanted)):
        if number and index - 1 not in wanted:
            yield Line("gap", "")
        yield whole[index]
