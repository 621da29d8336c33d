"""What happens next in a probe. Pure functions of the state."""

from typing import get_args

from bugbot.probe.records import HypothesisKind, Probe, editing, probe_of, target
from bugbot.review.plan import JUDGE_BATCH, batches, is_current, note_trend
from bugbot.review.standing import unjudged
from bugbot.state.model import Round, State, Task

WORTHWHILE_GAIN = 0.02  # of statements and branches together
HYPOTHESES = 20  # suggested for a round


def is_ready(state: State) -> bool:
    """The pre-pass and the survey have run on the present head, and code can be run."""
    return is_current(state) and probe_of(state).head == state.head and not (state.prepass and state.prepass.problems)


def probers(state: State, probe: Probe) -> list[Task]:
    return [state.tasks[name] for name in probe.started_at if name in state.tasks]


def is_exhausted(state: State) -> bool:
    """The last round added next to no coverage, and no bug that ordinary users would meet."""
    probe = probe_of(state)
    last = next(reversed(probers(state, probe)), None)
    if last is None or last.status != "done":
        return False
    found = [f for f in state.causes if f.source == "prober" and f.round == last.round and f.severity != "S1"]
    return not found and probe.coverage.share - probe.started_at[last.id] < WORTHWHILE_GAIN


def probing_is_over(state: State) -> bool:
    rounds = probers(state, probe_of(state))
    return is_exhausted(state) or (len(rounds) >= state.config.max_rounds and rounds[-1].status == "done")


def settle(state: State) -> None:
    if not is_ready(state):
        return
    note_trend(state)
    if state.config.agent == "none" or state.tasks_with("waiting", "failed") or probing_is_over(state):
        return
    state.rounds.append(Round())
    with editing(state) as probe:
        probe.started_at[state.task_id("prober")] = probe.coverage.share


def plan(state: State) -> list[Task]:
    """One prober a round. Judges come once, at the end."""
    if not is_ready(state) or state.tasks_with("waiting") or state.config.agent == "none":
        return []
    due = [name for name in probe_of(state).started_at if name not in state.tasks]
    tasks = [Task(id=name, role="prober", round=state.round, files=[target(state)]) for name in due]
    return tasks or batches(state, "judge", unjudged(state), JUDGE_BATCH)


def effort(probe: Probe) -> list[tuple[str, int, int, int]]:
    """For each kind: tried, confirmed, and how many to try next, in proportion to its smoothed rate of success."""
    tallies = {}
    for kind in get_args(HypothesisKind):
        outcomes = [trial.outcome for trial in probe.trials if trial.kind == kind]
        tallies[kind] = (len(outcomes), outcomes.count("confirmed"))
    rates = {kind: (confirmed + 1) / (tried + 2) for kind, (tried, confirmed) in tallies.items()}
    return [(kind, *tallies[kind], max(round(HYPOTHESES * rates[kind] / sum(rates.values())), 1)) for kind in rates]


def tests_to_land(state: State) -> bool:
    """The test file passes, and neither the user's tree nor the side branch has this version of it."""
    probe = probe_of(state)
    waiting = [change.after.blob for fix in state.fixes_with("landed") for change in fix.changes if change.after]
    return bool(probe.tests) and not probe.failure and probe.tests not in (waiting or [probe.theirs])
