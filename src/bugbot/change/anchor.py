"""A place in the code that is recognised again after lines have moved."""

from msgspec import Struct

from bugbot.change.hunks import split_lines
from bugbot.change.syntax import function_at, functions_in
from bugbot.text import digest

MARGIN = 3  # outside any function, this many lines on each side count as the enclosing code


class Anchor(Struct, frozen=True, kw_only=True):
    function: str
    code: str  # a digest of the enclosing code
    text: str  # the line itself


def anchor_at(path: str, source: bytes, line: int) -> Anchor | None:
    lines = split_lines(source)
    return anchor_in(path, source, lines, line - 1) if 1 <= line <= len(lines) else None


def anchor_in(path: str, source: bytes, lines: list[str], index: int) -> Anchor:
    function = function_at(path, source, index)
    if function:
        around = lines[function.lines.start : function.lines.stop]
    elif functions_in(path, source):
        around = lines[index : index + 1]  # a top-level statement: its neighbours are other definitions
    else:
        around = lines[max(index - MARGIN, 0) : index + MARGIN + 1]
    code = digest(*(line.rstrip() for line in around if line.strip()))
    return Anchor(function=function.name if function else "", code=code, text=lines[index].strip()[:200])


def find_anchor(path: str, source: bytes, anchor: Anchor) -> int | None:
    """The line at which this unchanged code now stands."""
    lines = split_lines(source)
    candidates = (index for index, line in enumerate(lines) if line.strip()[:200] == anchor.text)
    return next((index + 1 for index in candidates if anchor_in(path, source, lines, index) == anchor), None)
