"""Findings that a person has waved through, kept as a YAML list that people may edit and comment."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import yaml

from bugbot.errors import UsageError
from bugbot.settings.yaml_file import read_yaml

MAX_DISMISSALS_BYTES = 10_000_000
HEADER = b"# Findings dismissed with `bugbot dismiss`. Delete an entry to bring its finding back.\n"


class Dismissal(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    id: str
    file: str
    title: str
    reason: str
    function: str = ""
    code: str  # a digest of the enclosing code
    line: str = ""  # the text of the blamed line


def load_dismissals(data: bytes, source: str) -> list[Dismissal]:
    return read_yaml(data, source, list[Dismissal], max_bytes=MAX_DISMISSALS_BYTES)


def append_dismissals(existing: bytes, new: Sequence[Dismissal], source: str = "dismissed.yaml") -> bytes:
    """`existing`, with the entries that it lacks added at its end. The same id on other code is a new entry."""
    old = load_dismissals(existing, source)
    seen = {(entry.id, entry.code) for entry in old}
    added = []
    for entry in map(_writable, new):
        if (entry.id, entry.code) not in seen:
            seen.add((entry.id, entry.code))
            added.append(entry)
    if not added:
        return existing

    start = existing if old else re.sub(rb"(?m)^\[ *\]", b"", existing or HEADER)
    newline = b"\r\n" if b"\r\n" in start else b"\n"
    if start and not start.endswith(b"\n"):
        start += newline
    first_item = re.search(rb"(?m)^(?:\xef\xbb\xbf)?( *)-\s", start)
    indent = first_item[1] if first_item else b""
    result = start + b"".join(indent + line + newline for entry in added for line in _lines(entry))

    with suppress(UsageError):
        loaded = load_dismissals(result, source)
        if loaded[len(old) :] == added:
            return result
    raise UsageError(
        f"cannot add to {source}; save it as UTF-8, under {MAX_DISMISSALS_BYTES:,} bytes, "
        "as a list of `- id: ...` entries with nothing after it"
    )


def _writable(entry: Dismissal) -> Dismissal:
    """YAML cannot hold the lone surrogates that stand for undecodable bytes."""
    fields = msgspec.structs.asdict(entry)
    return Dismissal(**{key: text.encode(errors="replace").decode() for key, text in fields.items()})


def _lines(entry: Dismissal) -> list[bytes]:
    """One line for each field. Quotes keep a digest such as 12e4 a string for every YAML reader."""
    lines: list[bytes] = []
    for key, text in msgspec.to_builtins(entry).items():
        quoted = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip("\n")
        lines.append(f"{' ' if lines else '-'} {key}: {quoted}".encode())
    return lines
