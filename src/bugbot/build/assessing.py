"""The assessor, who rules on each criterion. A ruling that its own command contradicts is refused."""

from typing import Annotated

from msgspec import Meta, Struct

from bugbot.build.briefs import assessor_prompt
from bugbot.build.commands import run_commands
from bugbot.build.planning import Wording
from bugbot.build.records import Assessment, Build, Criterion, RulingName, build_of, editing
from bugbot.review.rulings import Text
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Role, Tool, accept, require_all
from bugbot.tools.run import RUN


class CriterionRuling(Struct, kw_only=True):
    ruling: RulingName
    evidence: Text
    command: Annotated[str, Meta(max_length=20_000, pattern="^[^\\x00]*$")] = ""
    why_replaced: str = ""


class NewCriterion(CriterionRuling, kw_only=True):
    text: Wording


class AssessorFinish(Arguments, kw_only=True):
    """End the task. `rulings` maps each criterion id to its `ruling`, the `evidence`, and a `command` if one can
    decide it and it has none yet. `criteria` adds new ones, each with its `text` and the same fields."""

    rulings: dict[str, CriterionRuling]
    criteria: Annotated[list[NewCriterion], Meta(max_length=10)] = []


def finish_assessing(call: Call, arguments: AssessorFinish) -> Answer:
    build = build_of(call.state)
    own = [criterion for criterion in build.criteria if not criterion.by_command]
    require_all([criterion.id for criterion in own], list(arguments.rulings), "a ruling is")
    for criterion in own:
        record(call, criterion, arguments.rulings[criterion.id])
    for new in arguments.criteria:
        known = len(build.criteria)
        criterion = build.add(new.text, "assessor")
        if len(build.criteria) == known:
            raise Refusal(f"{criterion.id} has that wording already; leave it out of `criteria`")
        record(call, criterion, new)
    due = [criterion for criterion in build.criteria if criterion.awaits_run(call.head)]
    runs = run_commands(call.workspace, call.state, call.head, due)
    for criterion in due:
        criterion.run = runs[criterion.id]
    refuse_contradictions(build, due)
    with call.edit() as (state, task), editing(state) as now:
        now.criteria = build.criteria  # whatever else changes them cancels this task
        return accept(task, {})


def record(call: Call, criterion: Criterion, ruling: CriterionRuling) -> None:
    criterion.assessment = Assessment(tree=call.head, ruling=ruling.ruling, evidence=trim(ruling.evidence, 2000))
    if ruling.command.strip() in ("", criterion.command):
        return
    if criterion.command:
        if not ruling.why_replaced.strip():
            raise Refusal(f"{criterion.id} has a frozen command; leave out `command`, or give `why_replaced`")
        criterion.replaced.append(trim(ruling.why_replaced, 600))
    criterion.command, criterion.run = ruling.command.strip(), None


def refuse_contradictions(build: Build, with_new_command: list[Criterion]) -> None:
    complaints = []
    for criterion in build.criteria:
        if criterion.run and criterion.assessment:
            name, ruling = f"{criterion.id} ({trim(criterion.text, 80)})", criterion.assessment.ruling
            if ruling == "approved" and not criterion.run.passed:
                complaints.append(f"{name} is approved, but its command fails:\n{criterion.run.output}")
            elif ruling == "needs-changes" and criterion.run.passed and criterion in with_new_command:
                complaints.append(f"{name} needs changes, but its command exits 0, so it does not show the fault")
    if complaints:
        advice = "Mend these commands or rulings and send all again. Commands run without the builder's tests."
        raise Refusal("\n\n".join([*complaints, advice]))


ASSESSOR = Role(assessor_prompt, [RUN, Tool("finish", AssessorFinish, finish_assessing)])
