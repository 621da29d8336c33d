"""The gates of a probe. It looks at one module, so it never ends in ALL_CLEAN."""

from collections import Counter
from typing import get_args

from bugbot.errors import EXIT_BUGS, EXIT_INCOMPLETE
from bugbot.mode import Gate, Verdict
from bugbot.probe.plan import is_exhausted, probers, probing_is_over, tests_to_land
from bugbot.probe.records import Outcome, Probe, probe_of
from bugbot.review.plan import is_current
from bugbot.review.standing import blocking
from bugbot.review.verdict import open_work
from bugbot.state.model import State
from bugbot.text import count


def verdict(state: State) -> Verdict:
    probe = probe_of(state)
    gates = [
        Gate("prepass", prepass_gaps(state, probe)),
        Gate("tests", test_gaps(state, probe)),
        Gate("findings", open_work(state, [])),
        Gate("convergence", convergence_gaps(state)),
    ]
    bugs, remarks = blocking(state), remarks_on(probe)
    undone = 0 if all(gate.holds for gate in gates) else EXIT_INCOMPLETE
    if bugs and not (state.config.agent == "host" and state.tasks_with("waiting")):
        fails = any(state.config.fail_on == "high" or bug.priority == "CRITICAL" for bug in bugs)
        return Verdict("BUGS_FOUND", EXIT_BUGS if fails else undone, gates, remarks=remarks)
    return Verdict("INCOMPLETE" if undone else "NO_FINDINGS", undone, gates, remarks=remarks)


def prepass_gaps(state: State, probe: Probe) -> list[str]:
    problems = [*state.prepass.problems, *state.prepass.lint.problems] if state.prepass else []
    return problems or ([] if is_current(state) and probe.head == state.head else ["this content has not been probed"])


def test_gaps(state: State, probe: Probe) -> list[str]:
    if not probe.tests or probe.failure:
        blocked = [task.notes["blocked"] for task in probers(state, probe) if task.notes.get("blocked")]
        return ["no passing tests have been written" + "".join(f": {why}" for why in blocked[-1:])]
    if probe.coverage.problem:
        return [f"coverage could not be measured: {probe.coverage.problem}"]
    return ["the test file is not on the side branch yet"] if tests_to_land(state) else []


def convergence_gaps(state: State) -> list[str]:
    if is_exhausted(state):
        return []
    if state.config.agent == "none":
        return ["probing takes an agent: log in to claude or codex, or use --agent host"]
    if probing_is_over(state):
        limit = state.config.max_rounds
        return [f"still gaining at the cap of {count(limit, 'round')}; go on with --max-rounds {limit + 2}"]
    return ["no round has yet ended without a gain"]


def remarks_on(probe: Probe) -> dict[str, list[str]]:
    tally = Counter(trial.outcome for trial in probe.trials)
    remarks = {"Hypotheses": [", ".join(f"{tally[name]} {name}" for name in get_args(Outcome))]} if tally else {}
    if probe.tests and not probe.failure:
        remarks["Test file"] = [f"{probe.test_path} passes. Coverage: {probe.coverage}"]
    return remarks
