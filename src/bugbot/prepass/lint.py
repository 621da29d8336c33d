"""Linters, head against base: only what the change adds counts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bugbot.prepass import ruff_check
from bugbot.prepass.results import Hit, LintReport
from bugbot.toolchains.base import CannotRun
from bugbot.toolchains.tree import Tree, open_tree
from bugbot.toolchains.workbench import Workbench


def lint(
    bench: Workbench,
    base: Path,
    head: Path,
    changed: Sequence[str],
    renamed: Mapping[str, str],
    project_linters: bool = True,
) -> LintReport:
    """`renamed` maps head's path to base's. Without `project_linters` only ruff runs, which needs no sandbox."""
    report, old, new = LintReport(), open_tree(base), open_tree(head)
    if files := [file for file in changed if file.endswith(".py") and file in new.files]:
        try:
            old_files = [renamed.get(file, file) for file in files]
            before = ruff_check.check(old, [file for file in old_files if file in old.files])
            added = new_hits(before, ruff_check.check(new, files), old, new, renamed)
            report.hits += ruff_check.mark_certain(added, before, new, renamed)
            report.tools.append("ruff")
        except CannotRun as error:
            report.problems.append(f"ruff did not run: {error}.")
    return report


def new_hits(
    before: Sequence[Hit], after: Sequence[Hit], old: Tree, new: Tree, renamed: Mapping[str, str]
) -> list[Hit]:
    """An old hit excuses one new hit with its file and message: first one on a line of the same text, then any."""
    old_lines = {file: old.text(file).split("\n") for file in {hit.file for hit in before}}
    new_lines = {file: new.text(file).split("\n") for file in {hit.file for hit in after}}

    def key(hit: Hit, file: str, lines: list[str]) -> tuple[str, ...]:
        text = "".join(lines[hit.line - 1 : hit.line]).strip()
        return file, hit.code, re.sub(r"\bline \d+", "line", hit.message), text

    unused = Counter(key(hit, hit.file, old_lines[hit.file]) for hit in before)
    keyed = [(key(hit, renamed.get(hit.file, hit.file), new_lines[hit.file]), hit) for hit in after]
    for width in (4, 3):
        spare: Counter[tuple[str, ...]] = Counter()
        for each, number in unused.items():
            spare[each[:width]] += number
        left = []
        for each, hit in keyed:
            if spare[each[:width]]:
                spare[each[:width]] -= 1
            else:
                left.append((each, hit))
        unused, keyed = spare, left
    return [hit for _, hit in keyed]
