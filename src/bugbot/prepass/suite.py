"""The repository's own tests, head against base, by test id."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from bugbot.errors import SandboxError
from bugbot.prepass.results import SuiteReport, TestFailure
from bugbot.prepass.suite_runs import Suite, SuiteRunner, find_suites, unknown_tests
from bugbot.text import count, is_under
from bugbot.toolchains.outcomes import Outcome, TestRun, headline, remedy, setup_cause
from bugbot.toolchains.tree import Tree, open_tree
from bugbot.toolchains.workbench import Workbench

TEST_DEFINITION = re.compile(r"\bdef test|(?<![\w.])(?:it|test)\(|\bfunc Test|#\[test]")
SURVIVING_SHARE = 0.1  # with fewer of base's tests than this still running, the suite counts as disabled


def compare_suites(
    bench: Workbench,
    base: Path,
    head: Path,
    changed: Sequence[str],
    cache: Path,
    affected_only: bool = False,
    proofs: Collection[str] = (),
) -> SuiteReport:
    """`proofs` are the regression tests that bugbot added, which must not make a broken suite look sound."""
    suites = find_suites(bench, [open_tree(head), open_tree(base)], changed)
    report = SuiteReport(has_tests=bool(suites))
    for file in unknown_tests(open_tree(head), changed):
        if not any(suite.command and is_under(file, suite.root) for suite in suites):
            report.has_tests = True
            report.problems.append(f"No known runner runs tests such as {file}. Set `test` in .bugbot/config.yaml.")
            break
    try:
        for suite in suites:
            _compare(SuiteRunner(bench, suite, cache), base, head, changed if affected_only else None, proofs, report)
    except SandboxError as error:
        report.problems.append(f"The tests were not run: {error}")
    return report


def _compare(
    runner: SuiteRunner,
    base: Path,
    head: Path,
    affected_by: Sequence[str] | None,
    proofs: Collection[str],
    report: SuiteReport,
) -> None:
    suite, only = runner.suite, None
    if affected_by is not None and suite.toolchain:
        only = suite.toolchain.affected_tests(open_tree(head), suite.root, affected_by) or None
    before = runner.cached(base, only and [file for file in only if file in open_tree(base).files])
    after = runner.cached(head, only)

    suspects = _suspects(before, after)
    blamed = _still_failing(runner, head, after, suspects)
    flaky = [outcome.id for outcome in suspects if outcome.id not in blamed]
    report.flaky += flaky
    report.new_failures += [
        TestFailure(id=outcome.id, file=outcome.file, line=outcome.line, output=outcome.output)
        for outcome in suspects
        if outcome.id in blamed
    ]
    report.passed += len(after.having("passed")) + len(flaky)
    report.failed += len(after.having("failed")) - len(flaky)
    report.skipped += len(after.having("skipped"))
    report.removed += _removed(before, after)
    report.notes += after.notes
    suspected = {outcome.id for outcome in suspects}
    old = [outcome for outcome in after.having("failed") if outcome.id not in suspected]
    theirs = replace(after, outcomes={key: each for key, each in after.outcomes.items() if each.file not in proofs})
    problem = _problem(suite, before, after if _only_proofs(suite, base, head, proofs) else theirs, blamed, bool(only))
    if problem := problem or _broken_baseline(suite, open_tree(head), theirs, old):
        report.problems.append(problem)
    elif old:
        report.notes.append(f"{count(len(old), 'failure')} not caused by the change: {_causes(old)}")


def _only_proofs(suite: Suite, base: Path, head: Path, proofs: Collection[str]) -> bool:
    """The project has no tests of its own, so none are missing."""
    if suite.toolchain is None or suite.exists(open_tree(base)):
        return False
    return all(file in proofs for file in suite.toolchain.test_files(open_tree(head), suite.root))


def _suspects(before: TestRun, after: TestRun) -> list[Outcome]:
    """Head's failures that base does not excuse."""
    old_failures, old_passes = before.having("failed"), before.having("passed")
    old_causes = {setup_cause(outcome.output) for outcome in old_failures} - {""}
    suspects = []
    for outcome in after.having("failed"):
        old = before.outcomes.get(outcome.id)
        if old and old.status == "failed":
            continue
        worked = old.status == "passed" if old else _covers_any(outcome, old_passes)
        cause = "" if worked else setup_cause(outcome.output)
        # Where base could not load the file or its fixtures, it never got far enough to show this cause.
        if cause in old_causes or (cause and any(_hid(failure, outcome, cause) for failure in old_failures)):
            continue
        if worked or not before.problem:  # a base run that was cut short says nothing of the tests it did not reach
            suspects.append(outcome)
    return suspects


def _hid(old_failure: Outcome, outcome: Outcome, cause: str) -> bool:
    return _covers_any(old_failure, [outcome]) and (old_failure.file == outcome.file or cause.startswith("fixture"))


def _covers_any(failure: Outcome, tests: Sequence[Outcome]) -> bool:
    scope = failure.covers
    return scope is not None and any(is_under(test.file, scope) or test.id.startswith(f"{scope}::") for test in tests)


def _still_failing(runner: SuiteRunner, head: Path, after: TestRun, suspects: list[Outcome]) -> set[str]:
    if not suspects:
        return set()
    blamed = _not_cleared(suspects, runner.cached(head, sorted({outcome.file for outcome in suspects}), attempt=1))
    cleared = [outcome for outcome in suspects if outcome.id not in blamed]
    if cleared and runner.suite.toolchain and len({outcome.file for outcome in after.outcomes.values()}) > 1:
        # Passing alone does not make it flaky: the change may leak state from one test file into another.
        blamed |= _not_cleared(cleared, runner.cached(head, None, attempt=2))
    return blamed


def _not_cleared(suspects: list[Outcome], retry: TestRun) -> set[str]:
    def cleared(suspect: Outcome) -> bool:
        if again := retry.outcomes.get(suspect.id):
            return again.status == "passed"
        return not retry.problem and any(
            outcome.file == suspect.file or _covers_any(suspect, [outcome]) for outcome in passed
        )

    passed = retry.having("passed")
    return {suspect.id for suspect in suspects if not cleared(suspect)}


def _removed(before: TestRun, after: TestRun) -> list[str]:
    if after.problem:
        return []
    broken = [outcome for outcome in after.having("failed") if outcome.covers is not None]
    running = {outcome.id for outcome in after.having("passed", "failed")}
    return [
        outcome.id
        for outcome in before.having("passed", "failed")
        if outcome.id not in running
        and outcome.covers is None
        and not any(_covers_any(failure, [outcome]) for failure in broken)
    ]


def _problem(suite: Suite, before: TestRun, after: TestRun, blamed: set[str], partial: bool) -> str:
    if after.problem:
        return f"{suite} did not run to the end{'' if before.problem else ' on head'}: {after.problem}."
    if before.problem and after.having("failed"):
        return f"{suite} did not run to the end on base, so head's failures cannot be compared: {before.problem}."
    ran_before, ran_after = len(before.having("passed")), len(after.having("passed", "failed"))
    if ran_before and ran_after < ran_before * SURVIVING_SHARE and not blamed:
        return (
            f"{suite} are removed or disabled by the change: {ran_before:,} passed on base, {ran_after:,} run on head. "
            "Restore them, or review this change by other means."
        )
    if ran_before and after.by_exit_code and before.outcomes.keys() != after.outcomes.keys() and not blamed:
        return (
            f"{suite} are started by another command on head, which gives no result per test. "
            "Set `test` to a command that works on both sides."
        )
    if not ran_after and (after.outcomes or not partial):
        why = "all were skipped" if after.outcomes else "the runner found none"
        return f"{suite} did not run: {why}. {remedy('')}."
    return ""


def _broken_baseline(suite: Suite, tree: Tree, after: TestRun, old: list[Outcome]) -> str:
    """`old` are the failures that the change did not cause. A file that does not load weighs what it defines."""
    old_ids = {outcome.id for outcome in old}
    working = [outcome for outcome in after.having("passed", "failed") if outcome.id not in old_ids]
    loaded = {outcome.file for outcome in after.outcomes.values() if outcome.covers is None}
    broken = {outcome.file for outcome in old if outcome.covers is not None} - loaded

    def defined(files: set[str]) -> int:
        return sum(len(TEST_DEFINITION.findall(tree.text(file))) for file in files)

    if len(old) <= len(working) and defined(broken) <= defined(loaded):
        return ""
    cause = next(filter(None, (setup_cause(outcome.output) for outcome in old)), "")
    tally = f"{len(working):,} run"
    if failing := sum(outcome.file not in broken for outcome in old):
        tally += f", {failing:,} fail"
    if broken:
        tally += f", {count(len(broken), 'file')} cannot be loaded"
    share = "mostly" if working else "all"
    return f"{suite} {share} fail, with or without the change ({tally}): {_causes(old)}. {remedy(cause)}."


def _causes(failures: Sequence[Outcome]) -> str:
    causes = Counter(
        setup_cause(each.output) or re.sub(r"\s*\(/.*", "", headline(each.output).partition(" - ")[0])[:120]
        for each in failures
    )
    shown = "; ".join(f"{cause} ({number:,})" if len(causes) > 1 else cause for cause, number in causes.most_common(4))
    return shown + (f"; {count(len(causes) - 4, 'other cause')}" if len(causes) > 4 else "")
