"""The scope lock: where a fixer may write."""

import unicodedata
from collections.abc import Collection, Mapping

from bugbot.change.classify import is_kind, is_secret, matcher
from bugbot.change.objects import SUBMODULE, SYMLINK, Entry
from bugbot.settings.config import Scope


def fold(path: str) -> str:
    """Paths that fold alike are one file on macOS."""
    visible = "".join(char for char in path if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFC", visible).casefold()


def refusal(path: str, scope: Scope, entries: Mapping[str, Entry], frozen: Collection[str]) -> str:
    """Why `path` may not be written in the tree with these entries, or "" if it may."""
    parts = path.split("/")
    folded = fold(path)
    if {"", ".", "..", ".git"} & set(folded.split("/")) or "\\" in path or not path.isprintable():
        return "it is not a plain relative path inside the repository"
    ancestors = ["/".join(parts[:end]) for end in range(1, len(parts))]
    if any(name in entries for name in ancestors) or (path in entries and entries[path].mode in (SYMLINK, SUBMODULE)):
        return "it is, or lies under, a symbolic link, a submodule or a file"
    if path not in entries and (clash := name_clash(path, entries)):
        return f"it would clash with {clash}"
    if folded in map(fold, frozen):
        return "it is a frozen proof"
    if is_kind("protected", folded) or is_secret(folded):
        return "CI files, secrets and the settings of bugbot, git and agents are protected"
    if matcher(map(fold, scope.deny))(folded):
        return "`scope.deny` forbids it"
    if scope.allow and not matcher(scope.allow)(path):
        return "it is outside `scope.allow`"
    return ""


def name_clash(path: str, entries: Collection[str]) -> str:
    """An existing folder of this name, or a name that differs from this one only in letter case."""
    parts = path.split("/")
    for other in entries:
        for depth, (mine, theirs) in enumerate(zip(parts, other.split("/"), strict=False), 1):
            if mine != theirs:
                if fold(mine) == fold(theirs):
                    return other
                break
            if depth == len(parts):
                return other
    return ""
