"""What happens next: extract, model, rounds of attack with a search before each, judge. Pure functions of the state."""

from bugbot.review.standing import blocking
from bugbot.spec.records import Work, work_of
from bugbot.state.findings import Finding
from bugbot.state.model import Round, State, Task
from bugbot.text import some

FIRST_DEAL = (["authorisation"], ["corruption", "ordering"], ["boundaries", "assumptions"])
ANGLES = [angle for share in FIRST_DEAL for angle in share]
ROUNDS = 2
MOST_ROUNDS = 3  # the last only if something is still uncovered


def own_tasks(state: State, work: Work, role: str) -> list[Task]:
    tasks = list(state.tasks.values())[work.first_task :]
    return [task for task in tasks if task.role == role and task.status != "cancelled"]


def is_idle(state: State, work: Work) -> bool:
    stuck = work.no_sandbox or work.no_api or not work.key or state.config.agent == "none"
    return not (stuck or state.tasks_with("waiting", "failed"))


def is_searched(work: Work) -> bool:
    return bool(work.searched and work.searched.model == work.model)


def is_dealt(state: State, work: Work) -> bool:
    return not state.round or any(task.round == state.round for task in own_tasks(state, work, "attacker"))


def uncovered(work: Work) -> list[str]:
    """What no attacker has run yet."""
    if not work.summary:
        return []
    done = {*work.waivers, *work.coverage.called, *work.coverage.compared}
    left = {
        "endpoints never called": [e.id for e in work.summary.endpoints if e.id not in done],
        "unknowns never run under each reading": [u.id for u in work.summary.unknowns if u.id not in done],
    }
    return [f"{what}: {some(names, 100)}" for what, names in left.items() if names]


def wants_round(state: State, work: Work) -> bool:
    gaps = uncovered(work) or (work.searched and work.searched.crashes)
    return state.round < min(MOST_ROUNDS if gaps else ROUNDS, state.config.max_rounds)


def unjudged(state: State, work: Work) -> list[Finding]:
    judges = {task.id for task in own_tasks(state, work, "judge")}
    return [
        finding
        for finding in state.causes
        if finding.status == "open" and finding.id in work.flaws
        if not (finding.judged and any(ruling.task in judges for ruling in finding.rulings))
    ]


def settle(state: State) -> None:
    work = work_of(state)
    if is_idle(state, work) and is_searched(work) and is_dealt(state, work) and wants_round(state, work):
        state.rounds.append(Round())
    standing = blocking(state)
    for number, trend in enumerate(state.rounds, 1):
        trend.added = sum(finding.round == number for finding in standing)
        trend.open = sum(finding.round <= number for finding in standing)


def plan(state: State) -> list[Task]:
    work = work_of(state)

    def task(role: str, number: int = 0) -> Task:
        name = state.task_id(role, number)
        return Task(
            id=name, role=role, round=state.round, tree=work.tree, files=[work.path], shown=list(state.findings)
        )

    if not is_idle(state, work):
        return []
    if not work.model:
        return [task("modeller" if work.summary else "extractor")]
    if not is_searched(work):
        return []
    tasks = []
    if not is_dealt(state, work):
        for number, angles in enumerate(FIRST_DEAL if state.round == 1 else [ANGLES]):
            tasks.append(task("attacker", number))
            tasks[-1].angles = angles
    elif findings := unjudged(state, work):
        # Setting a finding aside takes two judges. They work side by side, which saves a wave.
        for number in range(1 if all(finding.rulings for finding in findings) else 2):
            tasks.append(task("judge", number))
            tasks[-1].findings = [finding.id for finding in sorted(findings, key=lambda finding: finding.line)]
    return tasks
