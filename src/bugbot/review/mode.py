"""`bugbot review`, put together."""

from bugbot.behaviour.chore import behaviour_chores
from bugbot.fix import branch, landing
from bugbot.fix import plan as fixing
from bugbot.fix.fixer import FIXER
from bugbot.fix.verifier import VERIFIER
from bugbot.mode import Chore, Mode
from bugbot.review.briefs import findings_prompt, hunter_prompt
from bugbot.review.plan import has_code, is_current, plan, prepass_key, settle
from bugbot.review.prepassing import quick_checks, slow_checks
from bugbot.review.rulings import HUNTER_FINISH, JUDGE_FINISH, PROVER_FINISH
from bugbot.review.verdict import verdict
from bugbot.state.model import State
from bugbot.tools.dispatch import Role
from bugbot.tools.prove import PROVE
from bugbot.tools.report import REPORT
from bugbot.tools.run import RUN

ROLES = {
    "hunter": Role(hunter_prompt, [RUN, REPORT, PROVE, HUNTER_FINISH]),
    "prover": Role(findings_prompt, [RUN, PROVE, PROVER_FINISH]),
    "judge": Role(findings_prompt, [RUN, JUDGE_FINISH]),
    "fixer": FIXER,
    "verifier": VERIFIER,
}


def chores(state: State) -> list[Chore]:
    if not has_code(state):
        return []
    if not is_current(state):
        return [Chore("pre-pass", prepass_key(state), quick_checks)]
    due = behaviour_chores(state)
    if state.prepass and state.prepass.suite is None and (state.request.fix or not state.request.quick):
        due.append(Chore("tests", prepass_key(state), slow_checks))
    elif not state.tasks_with("waiting", "failed") and (fixes := fixing.in_progress(state)):
        if state.fixes_with("proposed"):
            due.append(Chore("testing fixes", str(len(state.tasks)), landing.test_fixes))
        elif not any(map(fixing.rulings_needed, fixes)):
            due.append(Chore("landing fixes", str(len(state.tasks)), landing.land_fixes))
    if state.fixes_with("landed") and state.published != branch.signature(state):
        due.append(Chore("side branch", branch.signature(state), branch.publish))
    return due


MODE = Mode(ROLES, settle, plan, chores, verdict)
