"""Edits as text replacements, and finished changes as three-way patches."""

from collections.abc import Iterable, Sequence

from bugbot.change.objects import FILE, Change, Entry, ObjectStore
from bugbot.state.model import Edit


class Conflict(Exception):
    """An edit or a patch does not fit the code. The message names the file."""


def apply_edits(store: ObjectStore, tree: str, edits: Iterable[Edit]) -> dict[str, bytes]:
    """The new contents of the edited files."""
    files: dict[str, bytes] = {}
    for edit in edits:
        files[edit.path] = replace(files[edit.path] if edit.path in files else store.read_path(tree, edit.path), edit)
    return files


def replace(content: bytes | None, edit: Edit) -> bytes:
    """Works on bytes, so that the rest of the file keeps its encoding and line endings."""
    old, new = edit.old.encode(), edit.new.encode()
    if not old:
        if content:
            raise Conflict(f"{edit.path} exists; give the `old` text to replace")
        return new
    if content is None:
        raise Conflict(f"{edit.path} does not exist; an empty `old` creates it")
    if b"\r\n" in content and b"\r" not in old + new and old.replace(b"\n", b"\r\n") in content:
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    if (times := content.count(old)) != 1:
        raise Conflict(f"`old` must occur exactly once in {edit.path}, but occurs {times} times")
    return content.replace(old, new)


def as_changes(store: ObjectStore, tree: str, files: dict[str, bytes]) -> list[Change]:
    entries = store.entries(tree)
    changes = [
        Change(path, entries.get(path), Entry(entries[path].mode if path in entries else FILE, store.write(content)))
        for path, content in files.items()
    ]
    return [change for change in changes if change.before != change.after]


def patch(store: ObjectStore, tree: str, changes: Sequence[Change]) -> str:
    """The tree with the changes merged in. Changes that it has already are no conflict."""
    entries = store.entries(tree)
    patched: dict[str, Entry | None] = {}
    for change in changes:
        patched[change.path] = merge(store, change, patched.get(change.path, entries.get(change.path)))
    return store.with_entries(tree, {path: entry for path, entry in patched.items() if entry != entries.get(path)})


def merge(store: ObjectStore, change: Change, current: Entry | None) -> Entry | None:
    before, after = change.before, change.after
    if current in (before, after):
        return after
    if current and before and after and (blob := store.merge(before.blob, current.blob, after.blob)):
        return Entry(current.mode, blob)
    raise Conflict(f"{change.path} has changed in the same place")


def reverse(changes: Sequence[Change]) -> list[Change]:
    return [Change(change.path, change.after, change.before) for change in reversed(changes)]
