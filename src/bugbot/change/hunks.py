"""Which lines differ between two blobs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bugbot.change.objects import FILE, ObjectStore
from bugbot.text import decode

Pair = tuple[str, str]  # old and new blob; "" for a file that does not exist
HEADER = re.compile(rb"^(?:diff --git a/(\d+) .*|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    """Zero-based ranges of lines: `old` was replaced by `new`."""

    old: range
    new: range


def split_lines(data: bytes) -> list[str]:
    """Lines as git and editors count them; str.splitlines would also break at form feeds."""
    return [line.removesuffix("\r") for line in decode(data).removesuffix("\n").split("\n")] if data else []


def find_hunks(store: ObjectStore, pairs: Iterable[Pair]) -> dict[Pair, list[Hunk]]:
    """Diff all pairs in one call. They get numbers for names, so no path needs parsing and no attribute applies."""
    unique = list(set(pairs))
    found: dict[Pair, list[Hunk]] = {pair: [] for pair in unique}
    if not unique:
        return found
    listings = ("".join(f"{FILE} blob {p[side]}\t{n}\n" for n, p in enumerate(unique) if p[side]) for side in (0, 1))
    trees = [store.create("mktree", stdin=listing.encode()) for listing in listings]
    options = ("-p", "-U0", "--text", "--patience", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
    hunks: list[Hunk] = []
    for match in HEADER.finditer(store.git("diff-tree", *options, *trees)):
        if match[1]:
            hunks = found[unique[int(match[1])]]
        else:
            hunks.append(Hunk(span(match[2], match[3]), span(match[4], match[5])))
    return found


def span(start: bytes, length: bytes | None) -> range:
    size = 1 if length is None else int(length)
    first = int(start) - 1 if size else int(start)  # an empty range names the line before it
    return range(first, first + size)


def size_of(hunks: Iterable[Hunk]) -> int:
    return sum(len(hunk.old) + len(hunk.new) for hunk in hunks)


def follow_line(hunks: Sequence[Hunk], line: int) -> int:
    """Where a one-based line of the old blob is in the new one, or the nearest place if it was replaced."""
    index, shift = line - 1, 0
    for hunk in hunks:
        if index in hunk.old:
            return hunk.new.start + min(index - hunk.old.start, max(len(hunk.new) - 1, 0)) + 1
        if hunk.old.stop <= index:
            shift = hunk.new.stop - hunk.old.stop
    return line + shift
