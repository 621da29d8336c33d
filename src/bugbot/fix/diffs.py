"""What fixes change, for briefs and reports."""

from collections.abc import Collection, Iterable

from bugbot.change.files import ChangedFile
from bugbot.change.objects import Change
from bugbot.state.model import Fix


def edited_files(fix: Fix) -> list[ChangedFile]:
    """What a fix changes, without its regression test."""
    return files_among(fix.changes, {edit.path for edit in fix.edits})


def files_among(changes: Iterable[Change], paths: Collection[str]) -> list[ChangedFile]:
    return [
        ChangedFile(path=c.path, base=c.before.blob if c.before else "", head=c.after.blob if c.after else "")
        for c in changes
        if c.path in paths
    ]
