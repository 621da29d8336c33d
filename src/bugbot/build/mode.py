"""`bugbot build`, put together."""

from dataclasses import replace

from bugbot.build.assessing import ASSESSOR
from bugbot.build.briefs import told_the_goal
from bugbot.build.building import BUILDER
from bugbot.build.commands import check_criteria
from bugbot.build.cycles import plan, settle
from bugbot.build.planning import CHALLENGER, PLANNER
from bugbot.build.records import build_of
from bugbot.build.verdict import verdict
from bugbot.fix import branch
from bugbot.mode import Chore, Mode
from bugbot.review import mode as review
from bugbot.state.model import State

ROLES = {"planner": PLANNER, "challenger": CHALLENGER, "builder": BUILDER, "assessor": ASSESSOR}
ROLES |= {name: told_the_goal(review.ROLES[name]) for name in ("hunter", "prover", "judge")}


def chores(state: State) -> list[Chore]:
    build = build_of(state)
    due = []
    if build.cycle.stage == "review":
        # A cycle can come back to an earlier head, whose chores must then run again.
        due = [replace(chore, key=f"{len(build.cycles)}:{chore.key}") for chore in review.chores(state)]
        if any(criterion.awaits_run(state.head) for criterion in build.criteria):
            due.append(Chore("criteria", f"{len(build.cycles)}:{state.head}", check_criteria))
    if state.fixes_with("landed") and state.published != branch.signature(state):
        due.append(Chore("side branch", f"{len(state.fixes)}:{branch.signature(state)}", branch.publish))
    return list({chore.name: chore for chore in due}.values())


MODE = Mode(ROLES, settle, plan, chores, verdict)
