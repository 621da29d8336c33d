"""`bugbot spec`, put together."""

from bugbot.mode import Chore, Mode
from bugbot.spec.amending import AMEND, CURRENT
from bugbot.spec.attacking import ATTACKER_FINISH, REPORT, TRY
from bugbot.spec.briefs import brief
from bugbot.spec.judging import JUDGE_FINISH
from bugbot.spec.modelling import EXTRACTOR_TOOLS, MODELLER_TOOLS
from bugbot.spec.plan import is_idle, is_searched, plan, settle
from bugbot.spec.records import work_of
from bugbot.spec.replaying import replay
from bugbot.spec.searching import search
from bugbot.spec.verdict import verdict
from bugbot.state.model import State
from bugbot.tools.dispatch import Role

ROLES = {
    "extractor": Role(brief, EXTRACTOR_TOOLS),
    "modeller": Role(brief, MODELLER_TOOLS),
    "attacker": Role(brief, [TRY, REPORT, AMEND, CURRENT, ATTACKER_FINISH]),
    "judge": Role(brief, [TRY, JUDGE_FINISH]),
}


def chores(state: State) -> list[Chore]:
    work = work_of(state)
    due = work.model and is_idle(state, work) and not is_searched(work)
    return [Chore("search", f"{work.model}:{len(work.changes)}", search)] if due else []


MODE = Mode(ROLES, settle, plan, chores, verdict, replay=replay)
