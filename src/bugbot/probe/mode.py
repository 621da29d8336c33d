"""`bugbot probe`, put together."""

from bugbot.fix import branch
from bugbot.mode import Chore, Mode
from bugbot.probe.chores import land_tests, survey
from bugbot.probe.plan import is_ready, plan, probing_is_over, settle, tests_to_land
from bugbot.probe.prober import PROBER
from bugbot.probe.records import probe_of
from bugbot.probe.verdict import verdict
from bugbot.review.mode import ROLES
from bugbot.review.plan import is_current, prepass_key
from bugbot.review.prepassing import quick_checks
from bugbot.state.model import State


def chores(state: State) -> list[Chore]:
    probe = probe_of(state)
    if not is_current(state):
        return [Chore("pre-pass", prepass_key(state), quick_checks)]
    if probe.head != state.head and state.prepass and not state.prepass.problems:
        return [Chore("survey", state.head, survey)]
    if is_ready(state) and probing_is_over(state) and not state.tasks_with("waiting") and tests_to_land(state):
        return [Chore("test file", probe.tests, land_tests)]
    if state.fixes_with("landed") and state.published != branch.signature(state):
        return [Chore("side branch", branch.signature(state), branch.publish)]
    return []


MODE = Mode({"prober": PROBER, "judge": ROLES["judge"]}, settle, plan, chores, verdict)
