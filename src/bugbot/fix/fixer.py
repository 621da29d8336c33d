"""The fixer: its tools and its brief."""

from bugbot.fix.diffs import files_among
from bugbot.fix.edit_tool import EDIT
from bugbot.fix.plan import attempts, needs_own_fixer
from bugbot.fix.trial import Trial
from bugbot.review.briefs import change_around, dossiers, prompt_from, shown
from bugbot.review.rulings import Text
from bugbot.state.model import Fix, State, Task
from bugbot.tools.dispatch import Answer, Arguments, Call, Prompt, Role, Tool, accept
from bugbot.tools.run import RUN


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


FIXER = Role(
    fixer_prompt, [RUN, EDIT, Tool("check", CheckArguments, check), Tool("finish", FixerFinish, finish_fixing)]
)
