"""Planners and challengers. Neither can write code."""

from typing import Annotated, Literal

from msgspec import Meta

from bugbot.build.briefs import work_prompt
from bugbot.build.records import Plan, editing
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Role, Tool, accept
from bugbot.tools.run import RUN

Wording = Annotated[str, Meta(pattern=r"\S", max_length=600)]
NewCriteria = Annotated[list[Wording], Meta(max_length=15)]


class PlannerFinish(Arguments, kw_only=True):
    """End the task with the `plan`, and the `criteria` to add: each one checkable statement about behaviour."""

    plan: Annotated[str, Meta(pattern=r"\S", max_length=20_000)]
    criteria: NewCriteria = []


def finish_planning(call: Call, arguments: PlannerFinish) -> Answer:
    with call.edit() as (state, task), editing(state) as build:
        build.cycle.plans.append(Plan(text=arguments.plan))
        for text in arguments.criteria:
            build.add(text, "planner")
        return accept(task, {})


class ChallengerFinish(Arguments, kw_only=True):
    """End the task. `ruling` is accepted or blocked. `objections` says what is wrong with the plan and what to do
    instead. `criteria` are added for good: each one checkable statement about behaviour."""

    ruling: Literal["accepted", "blocked"]
    objections: Annotated[str, Meta(max_length=10_000)] = ""
    criteria: NewCriteria = []


def finish_challenging(call: Call, arguments: ChallengerFinish) -> Answer:
    if arguments.ruling == "blocked" and not arguments.objections.strip():
        raise Refusal("blocking a plan needs `objections`, from which the next planner works")
    with call.edit() as (state, task), editing(state) as build:
        plan = build.cycle.plans[-1]
        plan.ruling, plan.objections = arguments.ruling, arguments.objections.strip()
        for text in arguments.criteria:
            build.add(text, "challenger")
        if plan.ruling == "accepted":
            build.cycle.stage = "build"
        return accept(task, {})


PLANNER = Role(work_prompt, [RUN, Tool("finish", PlannerFinish, finish_planning)])
CHALLENGER = Role(work_prompt, [RUN, Tool("finish", ChallengerFinish, finish_challenging)])
