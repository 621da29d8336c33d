"""The engine's own steps in a probe: taking stock of new content, and putting the test file on the side branch."""

import posixpath

from bugbot.fix.carrying import drop
from bugbot.fix.edits import as_changes, patch
from bugbot.probe.measuring import measure
from bugbot.probe.records import Coverage, editing, probe_of, target
from bugbot.review.syncing import move_head
from bugbot.state.model import Fix, State
from bugbot.workspace import Workspace


def survey(workspace: Workspace) -> None:
    """An edit of the code starts the rounds anew. Its findings and its tests so far are carried over."""
    store, state = workspace.store, workspace.run.load()
    probe, tree = probe_of(state), state.subject.tree
    path = probe.test_path or place_tests(workspace, state)
    entry = store.entries(tree).get(path)
    theirs = entry.blob if entry else ""
    content = store.with_entries(tree, {path: None}) if entry else tree
    tests = theirs if theirs and theirs != probe.theirs else probe.tests
    changed = (content, tests) != (probe.content, probe.tests)
    failure, coverage = ("", Coverage()) if changed else (probe.failure, probe.coverage)
    if changed and tests:
        failure, coverage = measure(workspace, tree, target(state), path, store.read(tests))
    with workspace.run.edit() as state, editing(state) as probe:
        if changed:
            withdraw_tests(workspace, state)
        if content != probe.content or failure:
            probe.started_at = {}
            probe.trials = [trial for trial in probe.trials if trial.outcome == "confirmed"]
            for task in state.tasks_with("waiting", "failed"):
                task.status = "cancelled"
        probe.head, probe.content, probe.test_path, probe.theirs = state.head, content, path, theirs
        probe.tests, probe.failure, probe.coverage = tests, failure, coverage


def place_tests(workspace: Workspace, state: State) -> str:
    module = target(state)
    stem, suffix = posixpath.splitext(module)
    name = posixpath.basename(stem.removesuffix("/__init__").removesuffix("/index")).replace(".", "_")
    return workspace.bench.place_proof(workspace.exports.path(state.head), f"{name}_probed{suffix}", module)


def withdraw_tests(workspace: Workspace, state: State) -> None:
    for fix in state.fixes_with("landed"):
        drop(fix, "a later version replaces it")
    move_head(workspace, state, state.subject.tree)


def land_tests(workspace: Workspace) -> None:
    store = workspace.store
    with workspace.run.edit() as state, editing(state) as probe:
        withdraw_tests(workspace, state)
        if changes := as_changes(store, state.head, {probe.test_path: store.read(probe.tests)}):
            fix = Fix(
                finding="",
                title=f"Add tests for {target(state)}",
                task="",
                round=state.round,
                summary=f"Coverage: {probe.coverage}.",
                edits=[],
                status="landed",
                changes=changes,
            )
            state.fixes.append(fix)
            move_head(workspace, state, patch(store, state.head, changes))
        probe.head = state.head
