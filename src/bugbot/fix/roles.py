"""Fixers and verifiers: their tools and their briefs."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from typing import Annotated

from msgspec import Meta, Struct

from bugbot.change.context import FileDiff, diff_files
from bugbot.change.files import ChangedFile
from bugbot.change.objects import Change
from bugbot.fix.edits import Conflict, apply_edits
from bugbot.fix.plan import attempts, needs_own_fixer
from bugbot.fix.scope import refusal
from bugbot.fix.trial import Trial, frozen_paths
from bugbot.review.briefs import change_around, dossiers, prompt_from
from bugbot.review.rulings import Text
from bugbot.state.model import Edit, Fix, Review, State, Task
from bugbot.tools.dispatch import Answer, Arguments, Call, Prompt, Refusal, Role, Tool, accept, require_all
from bugbot.tools.run import RUN


class EditArguments(Arguments, kw_only=True):
    """Replace `old`, which must occur exactly once in the file at `path`, with `new`. An empty `old` creates the file.
    `id` is the finding that the edit is for."""

    id: str = ""
    path: Annotated[str, Meta(max_length=1000)]
    old: str
    new: str


def edit(call: Call, arguments: EditArguments) -> Answer:
    store = call.workspace.store
    path = arguments.path.removeprefix(f"{call.workspace.reading_folder}/").removeprefix("./")
    with call.edit() as (state, task):
        if why := refusal(path, state.config.scope, store.entries(call.head), frozen_paths(state)):
            state.refusals.append(f"{task.id}: {path!r}: {why}")
            return {"applied": False, "refused": True, "error": f"the scope lock refuses {path!r}: {why}"}
        if arguments.id and arguments.id not in task.findings:
            raise Refusal(f"{arguments.id!r} is not a finding of this task")
        new = Edit(
            finding=arguments.id or meant_finding(call, task, path, arguments.old),
            path=path,
            old=arguments.old,
            new=arguments.new,
        )
        if not is_repeat(task.edits, new):
            try:
                apply_edits(store, call.head, [*task.edits, new])
            except Conflict as conflict:
                raise Refusal(str(conflict)) from None
            try:
                apply_edits(store, call.head, by_finding([*task.edits, new]))
            except Conflict:
                raise Refusal("this edit builds on one for a later finding; give it that finding's `id`") from None
            refuse_collision(call, state, by_finding([*task.edits, new]), new)
            task.edits = by_finding([*task.edits, new])
    return {"applied": True}


def refuse_collision(call: Call, state: State, edits: list[Edit], new: Edit) -> None:
    """The fixers of a wave work on one head. Found only when they are done, a conflict would take down all that was
    built on the losing edit."""
    proposed = {fix.task for fix in state.fixes_with("proposed")}
    mine = [edit for edit in edits if edit.path == new.path]
    for other in state.tasks.values():
        at_work = other.id != call.task.id and (other.status == "waiting" or other.id in proposed)
        if theirs := [edit for edit in other.edits if at_work and edit.path == new.path]:
            try:
                apply_edits(call.workspace.store, call.head, [*theirs, *mine])
                apply_edits(call.workspace.store, call.head, [*mine, *theirs])
            except Conflict:
                nearest = max(theirs, key=lambda edit: SequenceMatcher(None, edit.old, new.old).ratio())
                raise Refusal(
                    f"another fixer is replacing {nearest.old[:1500]!r} with {nearest.new[:1500]!r}. Pick an `old` "
                    "that does not overlap theirs. If you need those very lines, or their edit mends your finding too, "
                    "make no edit for it: what is still open is dealt again once their fix has landed"
                ) from None


def is_repeat(edits: list[Edit], new: Edit) -> bool:
    """The same call again changes nothing, unless it was undone in between."""
    later = edits[max((index for index, edit in enumerate(edits) if edit == new), default=len(edits)) :]
    return bool(later) and not any(edit.path == new.path and edit.new == new.old for edit in later[1:])


def by_finding(edits: list[Edit]) -> list[Edit]:
    """Each finding's edits together, as its commit will have them."""
    order = list(dict.fromkeys(edit.finding for edit in edits))
    return sorted(edits, key=lambda edit: order.index(edit.finding))


def meant_finding(call: Call, task: Task, path: str, old: str) -> str:
    """For an edit without an id: the nearest finding in that file, or else the one worked on last."""
    before, found, _ = (call.workspace.store.read_path(call.head, path) or b"").partition(old.encode() or b"\0")
    near = [finding for name in task.findings if (finding := call.state.findings[name]).file == path]
    if not (near and found):
        return task.edits[-1].finding if task.edits else task.findings[0]
    first = before.count(b"\n") + 1
    return min(near, key=lambda f: max(first - f.line, f.line - first - old.count("\n"), 0)).id


def drafts(state: State, task: Task, summaries: dict[str, str], summary: str) -> list[Fix]:
    order = dict.fromkeys([*(edit.finding for edit in task.edits), *task.findings])
    return [
        Fix(
            finding=name,
            task=task.id,
            round=max(state.round, 1),
            summary=summaries.get(name, summary)[:2000],
            edits=[edit for edit in task.edits if edit.finding == name],
        )
        for name in order
    ]


class CheckArguments(Arguments, kw_only=True):
    """Test your edits so far as the engine will: the proofs of your findings, those of earlier fixes, and the affected
    tests of the repository."""


def check(call: Call, arguments: CheckArguments) -> Answer:
    trial = Trial(call.workspace, call.state)
    findings = [call.state.findings[name] for name in call.task.findings]
    fixes = drafts(call.state, call.task, {}, "")
    duplicates = [call.state.findings[name] for finding in findings for name in finding.duplicates]
    failing = trial.proof_failures(trial.build(fixes), [*findings, *duplicates])
    # Without the regression tests that still fail, so that those are not named twice.
    for finding in findings:
        finding.proof = None if finding.id in failing else finding.proof
    harm = trial.side_effects(trial.build(fixes))
    sizes = {fix.finding: fix.size for fix in fixes}
    return {"failing_proofs": failing, "side_effects": harm or "none", "lines_edited": sizes}


class FixerFinish(Arguments, kw_only=True):
    """End the task. `fixes` maps each finding id to its commit message body: the cause and the mend in a
    sentence or two, or why you left it. `summary` is one line on the whole."""

    summary: Text
    fixes: dict[str, str] = {}


def finish_fixing(call: Call, arguments: FixerFinish) -> Answer:
    with call.edit() as (state, task):
        for fix in drafts(state, task, arguments.fixes, arguments.summary):
            if not fix.edits and not state.findings[fix.finding].reproduced:
                fix.status, fix.reason = "rejected", f"the fixer made no edit: {fix.summary}"
            state.fixes.append(fix)
        return accept(task, {"summary": arguments.summary})


def fixer_prompt(call: Call) -> Prompt:
    cases = dossiers(call)
    for case in cases:
        case["attempts"] = attempts(call.state, case["finding"])
    change = change_around(call, [case["finding"] for case in cases])
    by_fixes = call.workspace.store.changes(call.state.subject.tree, call.head)
    earlier = shown(call, files_among(by_fixes, call.task.files))
    hard = all(needs_own_fixer(call.state, case["finding"]) for case in cases)
    scope, edits = call.state.config.scope, call.task.edits
    return prompt_from(call, "fixer", cases=cases, scope=scope, edits=edits, earlier=earlier, hard=hard, **change)


class VerifierRuling(Struct, kw_only=True):
    accept: bool
    reason: str = ""
    other_bug: str = ""


class VerifierFinish(Arguments, kw_only=True):
    """End the task with a ruling on the fix of each finding id: `accept`, and the `reason`. The brief explains
    `other_bug`."""

    rulings: dict[str, VerifierRuling]


def finish_verifying(call: Call, arguments: VerifierFinish) -> Answer:
    with call.edit() as (state, task):
        require_all(task.findings, list(arguments.rulings), "a ruling is")
        for fix in state.fixes_with("tested"):
            if fix.finding in task.findings:
                ruling = arguments.rulings[fix.finding]
                fix.reviews[task.id] = Review(
                    accept=ruling.accept, reason=ruling.reason[:1000], other_bug=ruling.other_bug[:1000]
                )
        return accept(task, {})


def verifier_prompt(call: Call) -> Prompt:
    """A verifier sees what each fix does, never what the fixer says about it or what another verifier thought."""
    fixes = {fix.finding: fix for fix in call.state.fixes_with("tested")}
    cases = [case for case in dossiers(call) if case["finding"].id in fixes]
    for case in cases:
        case["diffs"] = shown(call, edited_files(fixes[case["finding"].id]))
    return prompt_from(call, "verifier", cases=cases, **change_around(call, [case["finding"] for case in cases]))


def shown(call: Call, files: list[ChangedFile]) -> list[tuple[FileDiff, list[str]]]:
    return [(diff, diff.blocks) for diff in diff_files(call.workspace.store, files)]


def edited_files(fix: Fix) -> list[ChangedFile]:
    """What a fix changes, without its regression test."""
    return files_among(fix.changes, {edit.path for edit in fix.edits})


def files_among(changes: Iterable[Change], paths: Collection[str]) -> list[ChangedFile]:
    return [
        ChangedFile(path=c.path, base=c.before.blob if c.before else "", head=c.after.blob if c.after else "")
        for c in changes
        if c.path in paths
    ]


EDIT = Tool("edit", EditArguments, edit, batch=True)
FIXER = Role(
    fixer_prompt, [RUN, EDIT, Tool("check", CheckArguments, check), Tool("finish", FixerFinish, finish_fixing)]
)
VERIFIER = Role(verifier_prompt, [RUN, Tool("finish", VerifierFinish, finish_verifying)])
