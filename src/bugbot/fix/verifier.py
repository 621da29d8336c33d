"""The verifier: its ruling and its brief."""

from msgspec import Struct

from bugbot.fix.diffs import edited_files
from bugbot.review.briefs import change_around, dossiers, prompt_from, shown
from bugbot.state.model import Review
from bugbot.tools.dispatch import Answer, Arguments, Call, Prompt, Role, Tool, accept, require_all
from bugbot.tools.run import RUN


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


VERIFIER = Role(verifier_prompt, [RUN, Tool("finish", VerifierFinish, finish_verifying)])
