"""The prober: its brief, and its tools `hypothesis`, `tests` and `finish`."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from bugbot.change.hunks import split_lines
from bugbot.fix.edits import Conflict, replace
from bugbot.probe.measuring import measure
from bugbot.probe.plan import effort, probers
from bugbot.probe.records import HypothesisKind, Outcome, Trial, editing, probe_of, target
from bugbot.review.briefs import MAX_KNOWN, prompt_from
from bugbot.review.proofs import evaluate
from bugbot.state.findings import Claim, Proof, Severity
from bugbot.state.model import Edit, State, Task
from bugbot.text import decode, digest, trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Prompt, Refusal, Role, Tool, accept
from bugbot.tools.prove import free_path
from bugbot.tools.report import ReportArguments, file_finding, new_finding
from bugbot.tools.run import RUN

Text = Annotated[str, Meta(pattern=r"\S")]
OUTCOMES: dict[str, Outcome] = {"pre-existing": "confirmed", "refuted": "refuted"}
FAILURE_MODES = {
    "time-out": r"^timed out|Timeout",
    "missing error": r"DID NOT RAISE|not raised|Missing expected (exception|rejection)|did not throw|to throw",
    "failed assertion": r"^assert |AssertionError|expect\(|^Failed:",
    "exception": "",
}


def prober_prompt(call: Call) -> Prompt:
    state, store, probe = call.state, call.workspace.store, probe_of(call.state)
    return prompt_from(
        call,
        "prober",
        path=target(state),
        lines=split_lines(store.read_path(state.head, target(state)) or b""),
        probe=probe,
        tests=decode(store.read(probe.tests)),
        trials=probe.trials[-MAX_KNOWN:],
        findings=[finding for finding in state.causes if finding.status != "fixed"],
        effort=effort(probe),
        notes=[task.notes["summary"] for task in probers(state, probe) if task.status == "done"],
    )


class HypothesisArguments(Arguments, kw_only=True):
    """Run a hypothesis that the module has a bug. `claim` says what goes wrong, in under 90 characters; `line` is the
    line that would have to change; `input` is the shortest call that shows it; `detail` says what should happen, and
    what promises that. `source` is a small test file that asserts the right behaviour. If it fails the hypothesis is
    confirmed and becomes a finding; if it passes it is refuted."""

    kind: HypothesisKind
    claim: Text
    line: Annotated[int, Meta(ge=1, le=2**31)]
    input: str
    detail: str
    severity: Severity
    source: Annotated[str, Meta(pattern=r"\S", max_length=100_000)]


def try_hypothesis(call: Call, arguments: HypothesisArguments) -> Answer:
    module = target(call.state)
    report = ReportArguments(
        file=module,
        line=arguments.line,
        title=arguments.claim,
        input=arguments.input,
        detail=arguments.detail,
        kind="missing" if arguments.kind == "crash" else "wrong",
        severity=arguments.severity,
        confidence="C2",
        angle=arguments.kind,
    )
    claim = new_finding(call, report)
    if claim.anchor is None:
        raise Refusal(f"{module} has no line {arguments.line}")
    claim.id = digest(claim.title, length=7)
    name = "_".join(re.findall(r"[a-z0-9]+", claim.title.lower())[:6]) or "hypothesis"
    path = free_path(call, claim, f"{name}.{probe_of(call.state).test_path.rpartition('.')[2]}")
    proof, evidence = evaluate(call.workspace, call.state, path, arguments.source, "")
    trial = Trial(
        task=call.task.id,
        round=call.task.round,
        kind=arguments.kind,
        claim=claim.title,
        outcome=OUTCOMES.get(proof.outcome, "inconclusive"),
        failure_mode=failure_mode(proof),
        observed=proof.on_head,
        evidence=proof.evidence,
    )
    with call.edit() as (state, task), editing(state) as probe:
        # The same claim again is a second attempt, and replaces the first.
        for earlier in [t for t in probe.trials if (t.task, t.claim) == (task.id, trial.claim)]:
            probe.trials.remove(earlier)
            forget_finding(state, task, earlier)
        if trial.outcome == "confirmed":
            finding = file_finding(state, claim)
            finding.proof = finding.proof or proof
            finding.claims.append(Claim(task=task.id, round=task.round))
            trial.finding = finding.id
        probe.trials.append(trial)
    answer: Answer = {"claim": trial.claim, "outcome": trial.outcome}
    if trial.outcome != "refuted":
        answer |= {"failure_mode": trial.failure_mode, "observed": trial.observed}
        answer |= {"id": trial.finding} if trial.finding else {}
        answer["output"] = trim(evidence.head_output, 700)
    return answer


def failure_mode(proof: Proof) -> str:
    if proof.outcome == "pre-existing":
        return next(mode for mode, pattern in FAILURE_MODES.items() if re.search(pattern, proof.on_head))
    return {"flaky": "flaky", "error": "did not run"}.get(proof.outcome, "")


def forget_finding(state: State, task: Task, trial: Trial) -> None:
    finding = state.findings.get(trial.finding)
    if finding and all(claim.task == task.id for claim in finding.claims):
        del state.findings[finding.id]
    trial.finding = ""


class Replacement(Struct):
    old: Annotated[str, Meta(min_length=1)]
    new: str


class TestsArguments(Arguments, kw_only=True):
    """Change the test file and run it. Give `source` for the whole file, or `edits` (each `old` occurs exactly once)
    and text to `append`; these apply to the version that you last sent, even if it failed. A version is kept only if
    it passes and covers no less than the kept one. Answers with what it does not reach yet."""

    source: Annotated[str, Meta(max_length=500_000)] = ""
    edits: list[Replacement] = []
    append: Annotated[str, Meta(max_length=500_000)] = ""


def change_tests(call: Call, arguments: TestsArguments) -> Answer:
    store, probe = call.workspace.store, probe_of(call.state)
    source = arguments.source.encode() or store.read(call.task.notes.get("draft", probe.tests))
    try:
        for edit in arguments.edits:
            source = replace(source, Edit(path=probe.test_path, old=edit.old, new=edit.new))
    except Conflict as conflict:
        raise Refusal(f"{conflict}, so nothing was changed: {trim(edit.old, 200)!r}") from None
    if not (source := (source + arguments.append.encode()).rstrip()):
        raise Refusal("the test file is empty; give its `source`")
    blob = store.write(source + b"\n")
    failure, coverage = measure(call.workspace, call.head, target(call.state), probe.test_path, source + b"\n")
    with call.edit() as (state, task), editing(state) as probe:
        task.notes["draft"] = blob
        if failure:
            return {"kept": False, "why": "it does not pass; mend it with `edits`", "output": failure}
        answer = {
            "coverage": coverage.problem or str(coverage),
            "lines_not_run": coverage.missing_lines,
            "branches_not_taken": coverage.missing_branches,
        }
        if coverage.reached < probe.coverage.reached:
            return {"kept": False, "why": f"the kept version covers more: {probe.coverage}"} | answer
        probe.tests, probe.failure, probe.coverage = blob, "", coverage
    return {"kept": True} | answer


class ProberFinish(Arguments, kw_only=True):
    """End the round. `summary` tells the next prober what is left to try, and which code no test can reach.
    `withdraw` lists the ids of your confirmed hypotheses that are no bugs after all, or repeat another. Give `blocked`
    only if the module cannot be tested here at all, with the cause."""

    summary: Text
    withdraw: list[str] = []
    blocked: str = ""


def finish_probing(call: Call, arguments: ProberFinish) -> Answer:
    with call.edit() as (state, task), editing(state) as probe:
        own = [trial for trial in probe.trials if trial.task == task.id]
        has_tests = probe.tests and not probe.failure
        if not (has_tests or arguments.blocked.strip()):
            raise Refusal("no passing test file is kept yet; send one with `tests`")
        if has_tests and all(trial.outcome == "inconclusive" for trial in own):
            raise Refusal("this round has not confirmed or refuted anything; run your hypotheses with `hypothesis`")
        if unknown := set(arguments.withdraw) - {trial.finding for trial in own}:
            raise Refusal(f"only your own confirmed hypotheses can be withdrawn, not {', '.join(sorted(unknown))}")
        for trial in own:
            if trial.finding and trial.finding in arguments.withdraw:
                forget_finding(state, task, trial)
                trial.outcome, trial.failure_mode = "inconclusive", "withdrawn"
        return accept(task, {"summary": arguments.summary, "blocked": arguments.blocked.strip()})


PROBER = Role(
    prober_prompt,
    [
        RUN,
        Tool("hypothesis", HypothesisArguments, try_hypothesis, batch=True, parallel=True),
        Tool("tests", TestsArguments, change_tests),
        Tool("finish", ProberFinish, finish_probing),
    ],
)
