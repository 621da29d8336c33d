"""What an agent is shown of a change: numbered hunks inside their functions, the callers, and the stated intent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bugbot.change.classify import is_kind, is_test
from bugbot.change.files import ChangedFile
from bugbot.change.git import run_git, split_paths
from bugbot.change.hunks import Hunk, find_hunks, split_lines
from bugbot.change.objects import ObjectStore
from bugbot.change.syntax import calls_in, function_at, functions_in, grammar_of
from bugbot.text import decode, trim

WHOLE_FUNCTION_LINES = 70  # a longer function is shown only around its hunks
MARGIN = 4
MAX_CALLER_FILES = 60
MAX_CALLERS = 6
MAX_NAMES = 60


@dataclass(frozen=True)
class FileDiff:
    path: str
    heading: str
    blocks: list[str]  # each stands alone, so they can be shown in any order
    functions: list[str]


def diff_files(store: ObjectStore, files: Sequence[ChangedFile]) -> list[FileDiff]:
    store.preload(blob for file in files for blob in (file.base, file.head))
    hunks = find_hunks(store, ((file.base, file.head) for file in files))
    return [
        diff_file(file, store.read(file.base), store.read(file.head), hunks[file.base, file.head]) for file in files
    ]


def diff_file(file: ChangedFile, base: bytes, head: bytes, hunks: Sequence[Hunk]) -> FileDiff:
    old, new = split_lines(base), split_lines(head)
    windows: list[tuple[range, list[Hunk]]] = []
    for hunk in hunks:
        window, own = window_around(file.path, head, hunk, len(new)), [hunk]
        while windows and window.start <= windows[-1][0].stop:
            last, earlier = windows.pop()
            window, own = range(min(last.start, window.start), max(last.stop, window.stop)), [*earlier, *own]
        windows.append((window, own))
    blocks = []
    for window, own in windows:
        inside = function_at(file.path, head, own[0].new.start) if file.base else None
        blocks.append("\n".join([f"@@ {inside.name if inside else ''}", *numbered(window, own, old, new)]))
    touched = [
        function.name
        for function in functions_in(file.path, head if file.head else base)
        if not file.head or any(h.new.start < function.lines.stop and function.lines.start < h.new.stop for h in hunks)
    ]
    return FileDiff(file.path, heading(file, base, head), blocks, touched)


def window_around(path: str, head: bytes, hunk: Hunk, length: int) -> range:
    start, stop = hunk.new.start - MARGIN, hunk.new.stop + MARGIN
    function = None if is_test(path) else function_at(path, head, hunk.new.start)
    if function and len(function.lines) <= WHOLE_FUNCTION_LINES:
        start, stop = function.lines.start, max(function.lines.stop, hunk.new.stop)
    return range(max(start, 0), min(stop, length))


def numbered(window: range, hunks: Sequence[Hunk], old: Sequence[str], new: Sequence[str]) -> Iterable[str]:
    """Diff lines that carry head's line numbers, so that nobody has to count."""
    position = window.start
    for hunk in hunks:
        yield from (f"{i + 1:>5}  {new[i]}" for i in range(position, hunk.new.start))
        yield from (f"      -{line}" for line in old[hunk.old.start : hunk.old.stop])
        yield from (f"{i + 1:>5} +{line}" for i, line in enumerate(new[hunk.new.start : hunk.new.stop], hunk.new.start))
        position = hunk.new.stop
    yield from (f"{i + 1:>5}  {new[i]}" for i in range(position, window.stop))


def heading(file: ChangedFile, base: bytes, head: bytes) -> str:
    facts = {
        "new file": not file.base,
        "deleted": not file.head,
        f"renamed from {file.old_path!r}": file.old_path,
        f"mode {file.base_mode} to {file.mode}": file.base_mode and file.mode and file.base_mode != file.mode,
        "line endings changed": base and head and (b"\r\n" in base) != (b"\r\n" in head),
    }
    return ", ".join([repr(file.path), *(fact for fact, holds in facts.items() if holds)])


def find_callers(folder: Path, diffs: Sequence[FileDiff]) -> dict[str, list[str]]:
    """For the changed functions, where the reading copy in `folder` calls them outside tests."""
    changed = [name for diff in diffs if not is_test(diff.path) for name in diff.functions]
    names = set(list(dict.fromkeys(filter(str.isidentifier, map(called_as, changed))))[:MAX_NAMES])
    if not names:
        return {}
    patterns = "\n".join(sorted(names)).encode()
    listing = run_git(folder, "grep", "--no-index", "-lzwFI", "--no-full-name", "--no-color", "-f", "-", stdin=patterns)
    paths = [path for path in split_paths(listing.stdout) if grammar_of(path) and not is_test(path)]
    near = {diff.path.rpartition("/")[0] for diff in diffs}
    callers = defaultdict(list)
    for path in sorted(paths, key=lambda path: path.rpartition("/")[0] not in near)[:MAX_CALLER_FILES]:
        source = (folder / path).read_bytes()
        lines = split_lines(source)
        for name, index in calls_in(path, source, names):
            callers[name].append(f"{path}:{index + 1}: {lines[index].strip()[:140]}")
    return {
        name: sites if len(sites) <= MAX_CALLERS else [*sites[:2], f"and {len(sites) - 2} more"]
        for name, sites in sorted(callers.items())
    }


def called_as(function: str) -> str:
    *owners, name = function.split(".")
    if owners and name in ("__init__", "constructor"):
        return owners[-1]
    return "" if name.startswith("__") else name


def stated_intent(store: ObjectStore, base: str, head: str, files: Sequence[ChangedFile]) -> str:
    """Commit messages, and the lines that the change adds to its changelog and other prose."""
    log = ("log", "--no-show-signature", "--encoding=UTF-8", "--format=%B", "-n", "40")
    messages = decode(store.git(*log, head, *([f"^{base}"] if base else []), "--")) if head else ""
    prose = [file for file in files if file.skipped == "prose" and file.head]
    prose = sorted(prose, key=lambda file: not is_kind("changelog", file.path))[:20]
    hunks = find_hunks(store, ((file.base, file.head) for file in prose))
    added = []
    for file in prose:
        lines = split_lines(store.read(file.head))
        text = "\n".join(line for h in hunks[file.base, file.head] for line in lines[h.new.start : h.new.stop])
        added.append(f"Added to {file.path}:\n{trim(text, 8000)}")
    return "\n\n".join(filter(None, [trim(messages.strip(), 6000), trim("\n\n".join(added), 16000)]))
