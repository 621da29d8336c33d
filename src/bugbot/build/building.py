"""The builder: testing its draft, and landing it on the side branch."""

from typing import Annotated

from msgspec import Meta

from bugbot.build.briefs import tests_to_pass, work_prompt
from bugbot.build.commands import run_commands
from bugbot.build.drafting import EDIT, undo_locked_changes
from bugbot.build.records import build_of, editing
from bugbot.change.hunks import find_hunks, size_of
from bugbot.change.objects import Change
from bugbot.fix.trial import Trial
from bugbot.review.rulings import Text
from bugbot.review.standing import blocking
from bugbot.review.syncing import move_head
from bugbot.state.model import Fix, State
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Role, Tool, accept
from bugbot.tools.run import RUN

MAX_FAILURES = 10


def failures(call: Call, trial: Trial) -> Answer:
    """All that can be known to be wrong with the draft before any agent looks at it."""
    from bugbot.prepass.lint import lint
    from bugbot.prepass.suite import compare_suites

    workspace, state, draft = call.workspace, call.state, call.head
    mended = [finding for finding in state.causes if finding.status == "fixed"]
    runs = run_commands(workspace, state, draft, build_of(state).criteria)
    paths = [change.path for change in workspace.store.changes(state.subject.base_tree, draft)]
    sides = workspace.exports.path(state.subject.base_tree), workspace.exports.path(draft)
    linted = lint(workspace.bench, *sides, paths, {}, project_linters=False)
    suite = compare_suites(workspace.bench, *sides, paths, workspace.suite_cache)
    found = {
        "failing_proofs": trial.proof_failures(draft, [*tests_to_pass(call), *mended]),
        "failing_criteria": {name: run.output for name, run in runs.items() if not run.passed},
        "failing_tests": {test.id: trim(test.output, 1200) for test in suite.new_failures[:MAX_FAILURES]},
        "removed_tests": suite.removed[:MAX_FAILURES],
        "lint": [f"{hit.file}:{hit.line}: {hit.message}" for hit in linted.hits if hit.certain][:MAX_FAILURES],
        "problems": [*linted.problems, *suite.problems],
    }
    return {kind: items for kind, items in found.items() if items}


class CheckArguments(Arguments, kw_only=True):
    """Test your edits so far as the engine will: all proofs, the criteria's commands, the linter and the tests."""


def check(call: Call, arguments: CheckArguments) -> Answer:
    found = failures(call, Trial(call.workspace, call.state))
    return {"passed": not found} | found


class BuilderFinish(Arguments, kw_only=True):
    """End the task with the commit's `title` (imperative, one line) and `summary`. It runs `check` first, and is
    refused while that fails, unless `unfinished` tells the user what you could not do, and why."""

    title: Annotated[str, Meta(pattern=r"\S", max_length=100)]
    summary: Text
    unfinished: str = ""


def finish_building(call: Call, arguments: BuilderFinish) -> Answer:
    workspace, state = call.workspace, call.state
    changes = workspace.store.changes(state.head, call.head)
    undo_locked_changes(call, changes)
    trial = Trial(workspace, state)
    if not arguments.unfinished.strip() and (found := failures(call, trial)):
        return {"accepted": False, "error": "mend these first; if you cannot, say why in `unfinished`"} | found
    work = landed(call, changes)
    work.title, work.summary = " ".join(arguments.title.split()), trim(arguments.summary, 4000)
    pairs = [(c.before.blob if c.before else "", c.after.blob if c.after else "") for c in changes]
    work.size = sum(map(size_of, find_hunks(workspace.store, pairs).values()))
    tests, tree = regression_tests(call, trial)
    with call.edit() as (now, task), editing(now) as build:
        if task.tree != call.head:
            raise Refusal("an edit arrived during this call; call `finish` again")
        cycle = build.cycle
        cycle.stage, cycle.edited_lines, cycle.unfinished = (
            "review",
            work.size,
            trim(arguments.unfinished.strip(), 1000),
        )
        now.fixes += [fix for fix in (work, *tests) if fix.changes]
        if tree != now.head:
            move_head(workspace, now, tree)
            start_a_new_review(now)
        return accept(task, {"summary": arguments.summary})


def landed(call: Call, changes: list[Change], finding: str = "") -> Fix:
    task = call.task
    return Fix(finding=finding, task=task.id, round=task.round, summary="", edits=[], status="landed", changes=changes)


def regression_tests(call: Call, trial: Trial) -> tuple[list[Fix], str]:
    """A commit for each proof that the draft has made pass, and the tree with them all."""
    kept = {fix.finding for fix in call.state.fixes_with("landed", "applied")}
    fixes, tree = [], call.head
    for finding in call.state.causes:
        due = finding.status in ("open", "fixed") and finding.id not in kept
        if due and not trial.proof_failure(call.head, finding):
            changes = trial.regression_test(tree, finding)
            fixes.append(landed(call, changes, finding.id))
            tree = call.workspace.store.with_entries(tree, {change.path: change.after for change in changes})
    return fixes, tree


def start_a_new_review(state: State) -> None:
    state.rounds_before = state.round
    for finding in blocking(state):
        if not finding.reproduced:  # no test can say whether it is gone, so a judge must
            finding.rulings = []


BUILDER = Role(
    work_prompt, [RUN, EDIT, Tool("check", CheckArguments, check), Tool("finish", BuilderFinish, finish_building)]
)
