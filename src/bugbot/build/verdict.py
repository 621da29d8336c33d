"""A goal is complete when every criterion holds and the review's four gates hold, all for the same head."""

from bugbot.build import convergence
from bugbot.build.cycles import blame_the_build
from bugbot.build.records import Build, Criterion, build_of
from bugbot.errors import EXIT_INCOMPLETE
from bugbot.mode import Gate, Verdict
from bugbot.review.coverage import reviewable
from bugbot.review.plan import has_code
from bugbot.review.standing import blocking
from bugbot.review.verdict import gates, open_work
from bugbot.state.model import State
from bugbot.text import count


def verdict(state: State) -> Verdict:
    blame_the_build(state)
    build = build_of(state)
    review = gates(state) if has_code(state) else [Gate("findings", open_work(state, blocking(state)))]
    all_gates = [Gate("criteria", criteria_gaps(state, build)), *review]
    lines = remarks(state, build)
    if not all(gate.holds for gate in all_gates):
        return Verdict("INCOMPLETE", EXIT_INCOMPLETE, all_gates, why_incomplete(build), lines)
    if not reviewable(state):
        return Verdict("NO_FINDINGS", 0, all_gates, "Every criterion holds, but there was no code to review.", lines)
    return Verdict("ALL_CLEAN", 0, all_gates, f"The goal is complete after {count(len(build.cycles), 'cycle')}.", lines)


def criteria_gaps(state: State, build: Build) -> list[str]:
    reasons = [
        f"{criterion.id} {'is blocked' if standing == 'blocked' else 'needs changes'}: {shortfall(criterion)}"
        for standing in ("blocked", "needs-changes")
        for criterion in build.having(state.head, standing)
    ]
    if unchecked := build.having(state.head, "unchecked"):
        reasons.append(f"{count(len(unchecked), 'criterion', 'criteria')} not checked on this code")
    if not (build.cycles and build.cycle.stage == "review"):
        reasons.append("this cycle's code has not been written")
    return reasons


def shortfall(criterion: Criterion) -> str:
    evidence = criterion.assessment.evidence if criterion.assessment else criterion.run and criterion.run.output
    return f"{criterion.text} ({evidence})"


def why_incomplete(build: Build) -> str:
    if convergence.stall(build):
        return f"The build stalled in cycle {len(build.cycles)}."
    return f"The goal is not complete in cycle {len(build.cycles)}."


def remarks(state: State, build: Build) -> dict[str, list[str]]:
    lines = {"Cycles": convergence.trend(build)}
    if why := convergence.stall(build):
        lines["Stalled"] = [why]
        lines["To steer"] = ["add --redirect TEXT for a new direction, or --keep-going to try on as it is"]
    if convergence.out_of_cycles(build):
        limit = build.max_cycles
        lines["Cap"] = [f"stopped at the cap of {count(limit, 'cycle')}; go on with --max-cycles {limit + 2}"]
    lines["Left undone"] = [cycle.unfinished for cycle in build.cycles[-1:] if cycle.unfinished]
    lines["Replaced"] = [f"the command of {c.id}: {why}" for c in build.criteria for why in c.replaced]
    return {label: items for label, items in lines.items() if items}
