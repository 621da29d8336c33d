"""The changed files: each is to be reviewed, or skipped for a stated reason."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec import Struct

from bugbot.change.classify import TOO_LARGE, is_source, matcher, skip_reason
from bugbot.change.hunks import Hunk, find_hunks, size_of
from bugbot.change.objects import SUBMODULE, Change, ObjectStore
from bugbot.errors import UsageError

MAX_FILES = 20_000
MAX_FILE_BYTES = 5_000_000
MAX_DIFF_BYTES = 600_000  # of one file; more would not fit an agent's context beside its work
BYTES_PER_LINE = 80
NOT_TEXT = "not UTF-8 text"
GENERATED = re.compile(rb"^\W*(@generated\b|Code generated .* DO NOT EDIT|.*auto-?generated.*do not edit)", re.I | re.M)


class ChangedFile(Struct, kw_only=True, omit_defaults=True):
    path: str
    old_path: str = ""  # when renamed
    base: str = ""  # blob ids; "" where the file does not exist
    head: str = ""
    base_mode: str = ""
    mode: str = ""
    size: int = 0  # lines added and removed, long lines counting as several
    skipped: str = ""

    @property
    def version(self) -> str:
        """What a hunt of this file holds for."""
        return f"{self.base}:{self.head}:{self.mode}"

    @property
    def unchecked(self) -> bool:
        """Code that should have been reviewed and could not be."""
        return self.skipped == NOT_TEXT or (self.skipped == TOO_LARGE and is_source(self.path))


def describe_changes(
    store: ObjectStore, changes: Sequence[Change], exclude: Sequence[str], proofs: Collection[str]
) -> list[ChangedFile]:
    """`proofs` are the blobs of bugbot's own regression tests."""
    if len(changes) > MAX_FILES:
        raise UsageError(f"{len(changes):,} changed files is over the limit of {MAX_FILES:,}; choose a nearer --base")
    is_excluded = matcher(exclude)
    files = [by_name(change, is_excluded, proofs) for change in changes]
    sizes = store.sizes(blob for file in files if not file.skipped for blob in (file.base, file.head) if blob)
    for file in files:
        if not file.skipped and max(sizes.get(file.base, 0), sizes.get(file.head, 0)) > MAX_FILE_BYTES:
            file.skipped = TOO_LARGE
    store.preload(blob for file in files if not file.skipped for blob in (file.base, file.head))
    for file in files:
        file.skipped = file.skipped or by_content(file, store.read(file.base), store.read(file.head))
    texts = [file for file in files if not file.skipped]
    hunks = find_hunks(store, ((file.base, file.head) for file in texts))
    for file in texts:
        own = hunks[file.base, file.head]
        volume = bytes_in(own, store.read(file.base), store.read(file.head))
        file.size = max(size_of(own), volume // BYTES_PER_LINE)
        if volume > MAX_DIFF_BYTES:
            file.skipped = TOO_LARGE
    return files


def by_name(change: Change, is_excluded: Callable[[str], bool], proofs: Collection[str]) -> ChangedFile:
    file = ChangedFile(path=printable(change.path), old_path=printable(change.old_path))
    if change.before:
        file.base_mode, file.base = change.before.mode, change.before.blob
    if change.after:
        file.mode, file.head = change.after.mode, change.after.blob
    # Moving code to a name that is skipped must not hide its removal.
    reasons = ["excluded" if is_excluded(path) else skip_reason(path) for path in (file.path, file.old_path) if path]
    if file.base_mode == SUBMODULE and file.mode not in ("", SUBMODULE):
        file.base = file.base_mode = ""
    if SUBMODULE in (file.base_mode, file.mode):
        file.skipped = "submodule"
    elif all(reasons):
        file.skipped = reasons[0]
    elif file.path != change.path:
        file.skipped = NOT_TEXT
    elif not file.base and file.head in proofs:
        file.skipped = "proof"
    return file


def by_content(file: ChangedFile, base: bytes, head: bytes) -> str:
    if b"\0" in (head if file.head else base)[:8000]:
        # One NUL byte must not take a script or a text file out of the review.
        is_code = is_source(file.path) or head.startswith(b"#!") or (base and b"\0" not in base[:8000])
        return NOT_TEXT if is_code and file.head else "binary"
    # Only a mark that base has too counts: a change cannot declare itself generated.
    return "generated" if GENERATED.search(base[:500]) and (not head or GENERATED.search(head[:500])) else ""


def bytes_in(hunks: Sequence[Hunk], base: bytes, head: bytes) -> int:
    old, new = base.split(b"\n"), head.split(b"\n")
    return sum(sum(len(old[i]) for i in hunk.old) + sum(len(new[i]) for i in hunk.new) for hunk in hunks)


def left_out_files(left_out: Mapping[str, str], exclude: Sequence[str]) -> list[ChangedFile]:
    is_excluded = matcher(exclude)
    return [
        ChangedFile(path=printable(path), skipped="excluded" if is_excluded(path) else skip_reason(path) or reason)
        for path, reason in left_out.items()
    ]


def printable(path: str) -> str:
    """File names need not be UTF-8, and JSON must."""
    return path.encode(errors="backslashreplace").decode()
