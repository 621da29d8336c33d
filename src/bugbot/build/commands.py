"""Running the commands that decide criteria."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bugbot.build.records import CommandRun, Criterion, build_of, editing
from bugbot.change.classify import is_test
from bugbot.review.prepassing import changed_paths
from bugbot.state.model import State
from bugbot.text import trim
from bugbot.workspace import Workspace

MAX_OUTPUT = 1500


def run_commands(workspace: Workspace, state: State, tree: str, criteria: Sequence[Criterion]) -> dict[str, CommandRun]:
    """By criterion id. An assessor's command never finds the builder's own tests, which are no evidence."""
    store = workspace.store
    changes = store.changes(state.subject.tree, tree)
    without_tests = store.with_entries(tree, {change.path: change.before for change in changes if is_test(change.path)})

    def run(criterion: Criterion) -> CommandRun:
        folder = workspace.exports.path(tree if criterion.by_command else without_tests)
        seconds = state.config.test_minutes * 60 if criterion.by_command else None
        result = workspace.bench.shell(folder, criterion.command, {}, changed_paths(state), seconds)
        ending = "timed out" if result.timed_out else f"exit code {result.exit_code}"
        passed = result.exit_code == 0 and not result.timed_out
        return CommandRun(
            tree=tree, passed=passed, output=f"{trim(result.output.strip(), MAX_OUTPUT)}\n{ending}".strip()
        )

    wanted = [criterion for criterion in criteria if criterion.command]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {criterion.id: outcome for criterion, outcome in zip(wanted, pool.map(run, wanted), strict=True)}


def check_criteria(workspace: Workspace) -> None:
    """The chore that brings every command's result up to head."""
    state = workspace.run.load()
    due = [criterion for criterion in build_of(state).criteria if criterion.awaits_run(state.head)]
    runs = run_commands(workspace, state, state.head, due)
    with workspace.run.edit() as now, editing(now) as build:
        for criterion in build.criteria:
            criterion.run = runs.get(criterion.id, criterion.run)
