"""What happens next in a build. Pure functions of the state. In a cycle's last stage the review's own do the work."""

from bugbot.build import convergence
from bugbot.build.records import Build, Cycle, Result, build_of, editing
from bugbot.review import plan as review
from bugbot.review.standing import blocking, unjudged, unproved
from bugbot.state.model import State, Task
from bugbot.text import digest


def blame_the_build(state: State) -> None:
    """A proof fails on base whenever base lacks the code, so that is no excuse here. A bug that really is older than
    the build has to be set aside, which takes two judges."""
    for finding in state.findings.values():
        proof = finding.proof
        if proof and proof.outcome == "error" and proof.on_base != "not run":  # it fails on head; base cannot start it
            proof.outcome = "pre-existing"
        finding.blamed = finding.outcome == "pre-existing"


def settle(state: State) -> None:
    blame_the_build(state)
    with editing(state) as build:
        cancel_outdated_tasks(state, build)
        cycle = build.cycle
        if cycle.stage == "review":
            review.settle(state)
            cycle.result = measure(state, build) if is_evaluated(state, build) else None
        if convergence.wants_another_cycle(build) and not (
            convergence.stall(build) or convergence.out_of_cycles(build)
        ):
            build.cycles.append(Cycle(stage="plan" if convergence.needs_a_plan(build) else "build"))
        build.cycle.start = state.head if build.cycle.stage != "review" else build.cycle.start


def cancel_outdated_tasks(state: State, build: Build) -> None:
    """The user's own edits move head under a builder or an assessor."""
    for task in state.tasks_with("waiting", "failed"):
        if {"builder": build.cycle.start, "assessor": task.tree}.get(task.role, state.head) != state.head:
            task.status = "cancelled"


def is_evaluated(state: State, build: Build) -> bool:
    if state.tasks_with("waiting", "failed") or build.having(state.head, "unchecked"):
        return False
    hunting = any(sweep.result == "running" for sweep in state.sweeps) or unproved(state) or unjudged(state)
    return not review.has_code(state) or (review.tests_have_run(state) and not hunting)


def measure(state: State, build: Build) -> Result:
    suite = state.prepass.suite if state.prepass and review.has_code(state) else None
    return Result(
        content=digest(*(f"{file.path}:{file.version}" for file in state.files if file.skipped != "proof")),
        findings=[finding.id for finding in blocking(state)],
        unmet=[criterion.id for criterion in build.having(state.head, "needs-changes")],
        blocked=[criterion.id for criterion in build.having(state.head, "blocked")],
        troubles=troubles(state),
        failing_tests=len(suite.new_failures) if suite else 0,
        criteria=len(build.criteria),
    )


def troubles(state: State) -> list[str]:
    prepass = state.prepass
    if prepass is None or not review.has_code(state):
        return []
    return [*prepass.problems, *prepass.lint.problems, *(prepass.suite.problems if prepass.suite else [])]


def plan(state: State) -> list[Task]:
    build = build_of(state)
    cycle = build.cycle
    if cycle.stage == "review":
        tasks = [task for task in review.plan(state) if task.role != "fixer"]  # the next builder does the mending
        return [*tasks, new_task(state, "assessor", len(tasks))] if needs_an_assessor(state, build) else tasks
    if state.tasks_with("waiting", "failed") or convergence.gave_up_planning(cycle):
        return []
    if cycle.stage == "build":
        return [new_task(state, "builder")]
    return [new_task(state, "challenger" if cycle.plans and cycle.plans[-1].ruling == "unchallenged" else "planner")]


def needs_an_assessor(state: State, build: Build) -> bool:
    """Not before the hunters can start: the review deals no task while another waits."""
    if any(task.role == "assessor" for task in state.tasks_with("waiting", "failed")):
        return False
    if review.has_code(state) and not review.is_current(state):
        return False
    ready = not any(criterion.awaits_run(state.head) for criterion in build.criteria)
    return ready and any(criterion.awaits_assessor(state.head) for criterion in build.criteria)


def new_task(state: State, role: str, offset: int = 0) -> Task:
    tree = state.head if role in ("builder", "assessor") else ""
    return Task(id=state.task_id(role, offset), role=role, round=state.round, tree=tree)
