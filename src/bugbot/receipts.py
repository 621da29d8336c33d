"""Receipts: the record of an ALL_CLEAN, and checking a commit against them with no model. Quick to import, for
the hook."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bugbot.change.git import Repository
from bugbot.change.objects import DIFF_TREE, Entry, parse_changes

FORMAT = 1
MAX_CHAIN = 50


class Receipt(Struct, kw_only=True):
    format: int = FORMAT
    written: str
    base_commit: str
    base_tree: str
    tree: str
    files: dict[str, Entry | None]  # every path that differs from base; None if deleted
    skipped: dict[str, str]  # those among them that were not reviewed, and why
    scratch: list[str]  # untracked files that nothing used, which a commit may lack
    settings: dict[str, Any]
    dismissals: dict[str, str]
    evidence: dict[str, Any]


def receipt_path(repo: Repository, tree: str, base_tree: str) -> Path:
    return repo.home / "receipts" / f"{tree}-{base_tree[:16]}.json"


def read_receipts(repo: Repository, pattern: str) -> Iterator[Receipt]:
    """Newest first. A receipt that cannot be read vouches for nothing."""
    for path in sorted((repo.home / "receipts").glob(pattern), key=lambda path: -path.stat().st_mtime):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            if (receipt := msgspec.json.decode(path.read_bytes(), type=Receipt)).format == FORMAT:
                yield receipt


def receipts_for(repo: Repository, tree: str) -> Iterator[Receipt]:
    yield from (receipt for receipt in read_receipts(repo, f"{tree}-*.json") if receipt.tree == tree)
    differences: dict[str, dict[str, Entry | None] | None] = {}
    for receipt in read_receipts(repo, "*.json"):
        if receipt.scratch and receipt.tree != tree:
            if receipt.base_tree not in differences:
                differences[receipt.base_tree] = difference(repo, receipt.base_tree, tree)
            found = differences[receipt.base_tree]
            if found and found == {p: e for p, e in receipt.files.items() if p in found or p not in receipt.scratch}:
                yield receipt


def difference(repo: Repository, base_tree: str, tree: str) -> dict[str, Entry | None] | None:
    if not repo.ask("cat-file", "-t", base_tree):
        return None
    return {
        change.path: change.after for change in parse_changes(repo.git(*DIFF_TREE, "--no-renames", base_tree, tree))
    }


def covering_receipt(repo: Repository, commit: str, base: str, depth: int = MAX_CHAIN) -> Receipt | None:
    """A receipt for the content of `commit` that, alone or with earlier ones, covers all that is new since `base`."""
    for receipt in receipts_for(repo, repo.tree(commit)):
        start = receipt.base_commit
        if start == base or receipt.base_tree == repo.tree(base):
            return receipt
        if not start or not repo.is_ancestor(start, commit):
            continue
        if base and repo.is_ancestor(start, base) and is_untouched(repo, receipt, base, commit):
            return receipt
        if depth and start != commit and covering_receipt(repo, start, base, depth - 1):
            return receipt
    return None


def is_untouched(repo: Repository, receipt: Receipt, base: str, commit: str) -> bool:
    """A review against an older base has not seen the undoing of something that came in after it."""
    return (difference(repo, repo.tree(base), repo.tree(commit)) or {}).keys() <= receipt.files.keys()
