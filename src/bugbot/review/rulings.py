"""`finish` for hunters, provers and judges."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bugbot.review.dismissing import dismissed_twin
from bugbot.state.findings import Finding, Ruling, Severity
from bugbot.state.merging import merge
from bugbot.state.model import State, Task
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool, accept, require_all

Text = Annotated[str, Meta(pattern=r"\S")]


class HunterFinish(Arguments, kw_only=True):
    """End the task. `angles` maps each angle id that you were dealt to one sentence: what you checked, or why it cannot
    apply here."""

    angles: dict[str, Text]


def finish_hunt(call: Call, arguments: HunterFinish) -> Answer:
    require_all(call.task.angles, list(arguments.angles), "a note on what was checked is")
    with call.edit() as (_, task):
        return accept(task, {angle: arguments.angles[angle] for angle in task.angles})


class ProverFinish(Arguments, kw_only=True):
    """End the task. `summary` says, for each claim that you could not prove, why not."""

    summary: Text


def finish_proving(call: Call, arguments: ProverFinish) -> Answer:
    with call.edit() as (state, task):
        for name in task.findings:
            state.findings[name].prover_tried = True
        return accept(task, {"summary": arguments.summary})


class JudgeRuling(Struct, kw_only=True):
    ruling: Literal["keep", "merge", "set-aside"]
    into: str | None = None
    severity: Severity | None = None
    reason: str | None = None
    title: str | None = None
    blamed: bool = False
    broken_proof: bool = False
    distinct: bool = False


class JudgeFinish(Arguments, kw_only=True):
    """End the task with a ruling for each finding id: keep (with `severity`), merge (with `into`), or set-aside (with
    `reason`). The brief explains the other fields."""

    rulings: dict[str, JudgeRuling]


def finish_judging(call: Call, arguments: JudgeFinish) -> Answer:
    with call.edit() as (state, task):
        require_all(task.findings, list(arguments.rulings), "a ruling is")
        # Merges come first, so that a cause is ruled on with the best proof of all its duplicates.
        for name in sorted(task.findings, key=lambda name: arguments.rulings[name].ruling != "merge"):
            if not state.findings[name].duplicate_of:
                rule(state, task, state.findings[name], arguments.rulings[name])
        return accept(task, {})


def rule(state: State, task: Task, finding: Finding, ruling: JudgeRuling) -> None:
    reason = (ruling.reason or "").strip()[:1000]
    if ruling.ruling == "merge":
        rule_merge(state, task, finding, ruling)
    elif ruling.ruling == "set-aside":
        if not reason:
            raise Refusal(f"{finding.id}: setting a finding aside needs a `reason`")
        finding.rulings.append(Ruling(task=task.id, keep=False, reason=reason))
    elif not ruling.distinct and (twin := dismissed_twin(state, finding)):
        merge(state, finding, twin)
    else:
        finding.rulings.append(Ruling(task=task.id, keep=True, reason=reason))
        finding.severity = ruling.severity or finding.severity
        finding.title = " ".join((ruling.title or "").split())[:200] or finding.title
        finding.blamed = ruling.blamed
        if ruling.broken_proof and finding.proof and finding.outcome == "pre-existing":
            finding.proof.outcome = "error"


def rule_merge(state: State, task: Task, finding: Finding, ruling: JudgeRuling) -> None:
    if ruling.into not in state.findings:
        raise Refusal(f"{finding.id}: `into` must be the id of another finding, not {ruling.into!r}")
    cause = state.cause(ruling.into)
    if cause is finding:  # a circle of merges: what it ends in stands for them all
        finding.rulings.append(Ruling(task=task.id, keep=True))
    elif cause.gone or cause.status == "refuted":
        raise Refusal(f"{finding.id}: {cause.id} is closed, so keep this finding or set it aside")
    elif cause.status == "set-aside" and finding.reproduced:  # as good as setting it aside, which takes two judges
        finding.rulings.append(Ruling(task=task.id, keep=False, reason=cause.rulings[0].reason))
    elif cause.is_lead:
        finding.rulings.append(Ruling(task=task.id, keep=True))
    else:
        merge(state, finding, cause)


HUNTER_FINISH = Tool("finish", HunterFinish, finish_hunt)
PROVER_FINISH = Tool("finish", ProverFinish, finish_proving)
JUDGE_FINISH = Tool("finish", JudgeFinish, finish_judging)
