"""What happens next in a review. Pure functions of the state."""

from collections.abc import Sequence

from bugbot.fix import plan as fixing
from bugbot.fix.objections import raise_objections
from bugbot.review.coverage import needs
from bugbot.review.dealing import deal, neighbourhoods, next_sweeps
from bugbot.review.standing import blocking, counts, just_found, stale, unjudged, unproved
from bugbot.state.findings import Finding
from bugbot.state.model import Round, State, Sweep, Task
from bugbot.text import digest

PROVER_BATCH = 12
JUDGE_BATCH = 70


def plan(state: State) -> list[Task]:
    """The next wave of tasks. A wave starts when the one before it has ended."""
    if state.tasks_with("waiting") or not is_current(state) or state.config.agent == "none":
        return []
    dealt = {task.sweep for task in state.tasks.values()}
    hunters: list[Task] = []
    for index, sweep in enumerate(state.sweeps):
        if sweep.result == "running" and index not in dealt:
            hunters += deal(state, index, len(hunters))
    return (
        hunters
        or batches(state, "prover", unproved(state), PROVER_BATCH)
        or batches(state, "judge", unjudged(state), JUDGE_BATCH)
        or fix_tasks(state)
    )


def batches(state: State, role: str, findings: Sequence[Finding], most: int, tree: str = "") -> list[Task]:
    """Shares of neighbouring findings, leaving out those whose agent has just failed."""
    stuck = {name for task in state.tasks_with("failed") if task.role == role for name in task.findings}
    ordered = sorted((f for f in findings if f.id not in stuck), key=lambda f: (f.file, f.line, f.id))
    return [
        Task(
            id=state.task_id(role, number),
            role=role,
            round=state.round,
            tree=tree,
            findings=[finding.id for finding in share],
            files=list(dict.fromkeys(finding.file for finding in share)),
        )
        for number, share in enumerate(neighbourhoods(ordered, most))
    ]


def fix_tasks(state: State) -> list[Task]:
    if not state.request.fix or state.tasks_with("failed") or not tests_have_run(state):
        return []
    seats = fixing.awaiting_verifiers(state)
    tasks = [
        task for seat in seats for task in batches(state, "verifier", seat, fixing.VERIFIER_BATCH, state.candidate)
    ]
    if not tasks:
        groups = fixing.fixer_groups(state)
        tasks = [task for group in groups for task in batches(state, "fixer", group, fixing.FIXER_BATCH)]
    for number, task in enumerate(tasks):
        task.id = state.task_id(task.role, number)
    return tasks


def prepass_key(state: State) -> str:
    config = state.config
    settings = (config.setup, config.test, config.services, config.env, config.paths, config.exclude, config.sandbox)
    return digest(state.subject.base_tree, state.head, repr(settings))


def has_code(state: State) -> bool:
    """False when the change is empty or only prose: nothing to hunt, and nothing that a test could notice."""
    return any(file.skipped != "prose" and (file.base or file.head or file.unchecked) for file in state.files)


def is_current(state: State) -> bool:
    """The pre-pass and every finding have been brought up to the present head."""
    return bool(state.prepass and state.prepass.key == prepass_key(state)) and not stale(state)


def tests_have_run(state: State) -> bool:
    return is_current(state) and bool(state.prepass and state.prepass.suite is not None)


def out_of_rounds(state: State) -> bool:
    return state.round - state.rounds_before >= state.config.max_rounds


def settle(state: State) -> None:
    """Close the sweeps whose findings are all judged, note the trend, and open a round when one is due."""
    if not is_current(state):
        return
    note_trend(state)
    if state.tasks_with("waiting") or unproved(state) or unjudged(state):
        return
    hunters: dict[int | None, list[Task]] = {}
    for task in state.tasks.values():
        hunters.setdefault(task.sweep, []).append(task)
    for index, sweep in enumerate(state.sweeps):
        own = hunters.get(index, [])
        if sweep.result == "running" and len(own) == sweep.hunters and all(task.status == "done" for task in own):
            sweep.result = "noisy" if added_critical(state, sweep, {task.id for task in own}) else "quiet"
    if may_open_round(state):
        state.sweeps += next_sweeps(state)
        state.rounds.append(Round())
    raise_objections(state)  # last, so that they share a prover and a judge with the new round


def added_critical(state: State, sweep: Sweep, hunters: set[str]) -> bool:
    for finding in state.causes:
        claims = [claim for name in (finding.id, *finding.duplicates) for claim in state.findings[name].claims]
        own = any(claim.task in hunters for claim in claims) or (claims and finding.file in sweep.files)
        if own and finding.round >= sweep.round and finding.status in ("open", "fixed"):  # noqa: SIM102
            if finding.priority == "CRITICAL" and counts(state, finding):
                return True
    return False


def may_open_round(state: State) -> bool:
    if state.config.agent == "none" or state.tasks_with("failed") or out_of_rounds(state):
        return False
    if any(sweep.result == "running" for sweep in state.sweeps):
        return False
    return not (state.request.fix and fixes_first(state)) and bool(needs(state))


def fixes_first(state: State) -> bool:
    """Whether hunting waits for the fixes. With a few bugs it does, and the next round checks their fixes too. With
    many, a round on freshly fixed code is seldom quiet, and each wave of fixers would patch the one before."""
    rounds = state.round - state.rounds_before
    if fixing.in_progress(state) or (rounds and fixing.went_in_circles(state)):
        return True
    fixable, landed = fixing.fixable(state), fixing.just_landed(state)
    if not (rounds and fixable):  # new content is hunted first, so that one wave of fixers does for all
        return False
    if len(fixable) + len(landed) <= fixing.FIXER_BATCH:
        return True
    return not landed and rounds * 2 >= state.config.max_rounds  # the other half is kept for hunting the fixes


def note_trend(state: State) -> None:
    if not state.rounds:
        return
    suite = state.prepass.suite if state.prepass else None
    state.rounds[-1] = Round(
        added=len(just_found(state)),
        open=len(blocking(state)),
        failing_tests=len(suite.new_failures) if suite else state.rounds[-1].failing_tests,
        edited_lines=sum(fix.size for fix in state.fixes_with("landed", "applied") if fix.round == state.round),
    )
