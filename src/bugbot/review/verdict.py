"""The four gates, and the verdict that follows from them. Pure functions of the state."""

from collections import Counter
from collections.abc import Iterable

from bugbot.errors import EXIT_BUGS, EXIT_INCOMPLETE
from bugbot.fix import plan as fixing
from bugbot.fix.objections import unraised
from bugbot.mode import Gate, Verdict
from bugbot.review.coverage import Need, in_paths, needs, reviewable
from bugbot.review.plan import has_code, is_current, out_of_rounds
from bugbot.review.standing import blocking, unjudged, unproved
from bugbot.state.findings import FROM_PREPASS, Finding
from bugbot.state.model import State
from bugbot.text import count, some

NO_FULL_ROUND = "no full round has finished"


def verdict(state: State) -> Verdict:
    if not has_code(state):
        return Verdict("NO_FINDINGS", 0, summary="Nothing to review.")
    all_gates = gates(state)
    if state.config.agent == "host" and state.tasks_with("waiting"):
        return Verdict("INCOMPLETE", EXIT_INCOMPLETE, all_gates)
    bugs = in_users_tree(state)
    if any(state.config.fail_on == "high" or bug.priority == "CRITICAL" for bug in bugs):
        return Verdict("BUGS_FOUND", EXIT_BUGS, all_gates)
    if bugs:  # only HIGH ones, which the user lets pass; work that was left undone does not pass with them
        undone = any(not gate.holds for gate in gates(state, ignore=bugs))
        return Verdict("BUGS_FOUND", EXIT_INCOMPLETE if undone else 0, all_gates)
    if not all(gate.holds for gate in all_gates) or state.head != state.subject.tree:
        return Verdict("INCOMPLETE", EXIT_INCOMPLETE, all_gates)
    if not reviewable(state):
        return Verdict("NO_FINDINGS", 0, all_gates, "Nothing to review.")
    return Verdict("NO_FINDINGS" if state.request.narrowed else "ALL_CLEAN", 0, all_gates)


def head_is_clean(state: State) -> bool:
    """Whether head, which may be the side branch, has earned a receipt."""
    return bool(reviewable(state)) and not state.request.narrowed and all(gate.holds for gate in gates(state))


def in_users_tree(state: State) -> list[Finding]:
    """The established bugs that the user's files have, those whose fix waits for `apply` included."""
    awaiting = {finding.id for finding in [*unproved(state), *unjudged(state)] if not finding.reproduced}
    found = {finding.id: finding for finding in blocking(state) if finding.id not in awaiting}
    return list((found | {f.id: f for f in state.mended_by(state.fixes_with("landed"))}).values())


def gates(state: State, ignore: Iterable[Finding] = ()) -> list[Gate]:
    ignored = {finding.id for finding in ignore}
    bugs = [finding for finding in blocking(state) if finding.id not in ignored]
    needed = needs(state)
    return [
        Gate("prepass", prepass_gaps(state, bugs)),
        Gate("coverage", coverage_gaps(state, needed)),
        Gate("findings", open_work(state, bugs)),
        Gate("convergence", convergence_gaps(state, needed)),
    ]


def prepass_gaps(state: State, bugs: list[Finding]) -> list[str]:
    prepass = state.prepass
    if prepass is None or not is_current(state):
        return ["the pre-pass and the proofs have not run on this content", *(prepass.problems if prepass else [])]
    reasons = []
    if reviewable(state):
        reasons += [*prepass.problems, *prepass.lint.problems, *(prepass.suite.problems if prepass.suite else [])]
    if prepass.suite is None and not state.request.quick:
        reasons.append("the repository's tests have not finished")
    if failing := [bug for bug in bugs if bug.source in FROM_PREPASS]:
        reasons.append(f"the pre-pass has {count(len(failing), 'blocking finding')}")
    return list(dict.fromkeys(reasons))


def coverage_gaps(state: State, needed: list[Need]) -> list[str]:
    reasons = [
        f"{file.path} is {file.skipped}; split or convert it, or add it to `exclude`"
        for file in state.files
        if file.unchecked and in_paths(state, file.path)
    ]
    if paths := [need.file.path for need in needed if need.why == "first"]:
        no_agent = " (no agent: log in to claude or codex, or use --agent host)" if state.config.agent == "none" else ""
        reasons.append(f"{count(len(paths), 'file')} not hunted from every angle{no_agent}: {some(paths)}")
    return reasons


def open_work(state: State, bugs: list[Finding]) -> list[str]:
    failed = Counter((task.role, task.failure) for task in state.tasks_with("failed"))
    reasons = [f"{count(number, role)} did not finish: {failure}" for (role, failure), number in failed.items()]
    tallies = {
        "waiting for an agent": count_of(state.tasks_with("waiting"), "task"),
        "waiting for a proof": count_of(unproved(state), "claim"),
        "not looked into": count_of(unraised(state), "verifier's objection"),
        "not judged": count_of(unjudged(state), "finding"),
        "not verified": count_of(fixing.in_progress(state), "fix", "fixes"),
        "open": count_of([bug for bug in bugs if bug.source not in FROM_PREPASS], "blocking finding"),
    }
    return reasons + [f"{tally} {what}" for what, tally in tallies.items() if tally] + fixing.stalls(state)


def convergence_gaps(state: State, needed: list[Need]) -> list[str]:
    reasons = []
    if again := sum(need.why == "again" for need in needed):
        reasons.append(f"the last round found a CRITICAL bug, so {count(again, 'file')} must be hunted once more")
    if edited := [need.file.path for need in needed if need.why == "edit"]:
        reasons.append(f"edits since the last round are not hunted in {some(edited)}")
    if any(need.why == "first" for need in needed):
        reasons.append(NO_FULL_ROUND)
    if needed and out_of_rounds(state) and not any(sweep.result == "running" for sweep in state.sweeps):
        limit = state.config.max_rounds
        reasons.append(f"stopped at the cap of {count(limit, 'round')}; go on with --max-rounds {limit + 2}")
    return reasons


def count_of(items: Iterable[object], noun: str, plural: str = "") -> str:
    number = len(list(items))
    return count(number, noun, plural) if number else ""
