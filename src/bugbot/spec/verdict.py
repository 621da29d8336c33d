"""The verdict on a spec. At best it is "no flaw found in this model". Pure functions of the state."""

from bugbot.errors import EXIT_BUGS, EXIT_INCOMPLETE, EXIT_USAGE
from bugbot.mode import Gate, Verdict
from bugbot.review.standing import blocking
from bugbot.spec.amending import SUSPICIOUS
from bugbot.spec.plan import is_dealt, is_searched, uncovered, unjudged, wants_round
from bugbot.spec.records import Work, work_of
from bugbot.spec.telling import cited
from bugbot.state.model import State
from bugbot.text import count, some


def verdict(state: State) -> Verdict:
    work = work_of(state)
    if work.no_api:
        return Verdict("INCOMPLETE", EXIT_USAGE, summary=f"It holds no API: {work.no_api}")
    bugs = blocking(state)
    checks = [
        Gate("model", model_gaps(state, work)),
        Gate("attack", attack_gaps(state, work)),
        Gate("tasks", open_work(state, work)),
    ]
    gates = [*checks, Gate("findings", [f"{count(len(bugs), 'blocking finding')} open"] * bool(bugs))]
    complete, said = all(gate.holds for gate in checks), remarks(work)
    if bugs and not (state.config.agent == "host" and state.tasks_with("waiting")):
        fails = state.config.fail_on == "high" or any(bug.priority == "CRITICAL" for bug in bugs)
        return Verdict("BUGS_FOUND", EXIT_BUGS if fails else 0 if complete else EXIT_INCOMPLETE, gates, remarks=said)
    if not complete:
        return Verdict("INCOMPLETE", EXIT_INCOMPLETE, gates, remarks=said)
    dismissed = any(finding.dismissed for finding in state.causes)
    summary = f"No flaw found in this model{' beyond those dismissed' * dismissed}."
    return Verdict("NO_FINDINGS", 0, gates, summary, said)


def model_gaps(state: State, work: Work) -> list[str]:
    if work.no_sandbox:
        return [f"a model runs only in the sandbox: {work.no_sandbox}"]
    if not (work.model and work.summary):
        no_agent = " (no agent: log in to claude or codex, or use --agent host)" * (state.config.agent == "none")
        return [f"the spec has no model yet{no_agent}"]
    reasons = [f"{route} is not in the model: {why}" for route, why in work.summary.left_out.items()]
    for item in work.summary.obligations:
        if item.id in work.waivers:
            reasons.append(f"the model does not show {item.id} ({cited(item.lines)}): {work.waivers[item.id]}")
    if work.elsewhere:
        reasons.append(f"the spec refers to files that were not read; bundle them into it: {some(work.elsewhere)}")
    return reasons


def attack_gaps(state: State, work: Work) -> list[str]:
    if not work.model:
        return []
    reasons = uncovered(work)
    if wants_round(state, work) or not is_dealt(state, work):
        reasons.append("the rounds of attack have not finished")
    if not (work.searched and is_searched(work)):
        return [*reasons, "the search has not run on this model"]
    if work.searched.problem:
        reasons.append(f"the search failed: {work.searched.problem}")
    return reasons + [f"the search could not get past {crash.error}" for crash in work.searched.crashes]


def open_work(state: State, work: Work) -> list[str]:
    reasons = [f"the {task.role} did not finish: {task.failure}" for task in state.tasks_with("failed")]
    if waiting := state.tasks_with("waiting"):
        reasons.append(f"{count(len(waiting), 'task')} waiting for an agent")
    if findings := unjudged(state, work):
        reasons.append(f"{count(len(findings), 'finding')} not judged")
    return list(dict.fromkeys(reasons))


def remarks(work: Work) -> dict[str, list[str]]:
    summary, searched = work.summary, work.searched
    if not (work.model and summary):
        return {}
    sizes = {
        "endpoint": len(summary.endpoints),
        "rule": len(summary.rules),
        "invariant": len(summary.invariants),
        "example": len(summary.examples),
        "assumption": len(summary.unknowns) + len(work.assumptions),
        "change": len(work.changes),
    }
    attacks = f"{count(work.coverage.sequences, 'sequence')} by agents"
    if searched and not searched.problem:
        attacks += f", {searched.sequences:,} by the last search" + " until its time ran out" * searched.out_of_time
        attacks += f", in which no call of {some(searched.never_accepted)} got through" * bool(searched.never_accepted)
    suspicious = [change for change in work.changes if change.kind == SUSPICIOUS]
    said = {
        "Model": [", ".join(count(n, noun) for noun, n in sizes.items()) + "; the HTML report lists them"],
        "Attacks": [attacks],
        "Suspicious": [f"change {change.number} to the model: {change.reason}" for change in suspicious],
    }
    return {label: lines for label, lines in said.items() if lines}
