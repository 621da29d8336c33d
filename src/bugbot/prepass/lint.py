"""Linters, head against base: only what the change adds counts."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from bugbot.errors import SandboxError
from bugbot.prepass import ruff_check
from bugbot.prepass.project_linters import in_use, run_linter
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
    try:
        for linter, folder, files in in_use(old, new, changed) if project_linters else ():
            _compare(
                partial(run_linter, bench, linter, old, folder=folder), linter.name, old, new, files, renamed, report
            )
    except SandboxError as error:
        report.problems.append(f"The project's linters were not run: {error}")
    return report


def _compare(
    run: Callable[..., list[Hit]],
    name: str,
    old: Tree,
    new: Tree,
    files: list[str],
    renamed: Mapping[str, str],
    report: LintReport,
) -> None:
    """A linter that runs on neither side is the project's own affair. One that the change breaks is a gap."""
    old_files = [path for file in files if (path := renamed.get(file, file)) in old.files]
    after, failure = [], None
    try:
        after = run(new, files=files)
    except CannotRun as error:
        failure = error
    try:
        before = run(old, files=old_files) if after or failure else []
    except CannotRun as error:
        report.notes.append(f"The project's {name} was left out, because it does not run on base: {error}.")
        return
    if failure and old_files:
        report.problems.append(f"The project's {name} runs on base but not on head: {failure}. Run it, and mend that.")
    elif failure:
        report.notes.append(f"The project's {name} was left out, because it does not run: {failure}.")
    else:
        report.hits += new_hits(before, after, old, new, renamed)
        report.tools += [name] * (name not in report.tools)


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
