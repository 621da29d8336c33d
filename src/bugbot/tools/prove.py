"""`prove`: a test that shows a finding, or a vote for a finding that is the same bug."""

import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from bugbot.review.proofs import evaluate
from bugbot.state.findings import FROM_PREPASS, Finding
from bugbot.state.merging import merge, strength
from bugbot.state.model import State, Task
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool

ADVICE = {
    "pre-existing": "It fails on base too. If only because base lacks the feature, send it again with a `control`.",
    "refuted": "It passes on head. Send a better test, or leave it if the claim was wrong.",
    "flaky": "It failed on head only once in two runs. Make it deterministic.",
    "error": "It proves nothing as it is; see the output.",
}


class ProveArguments(Arguments, kw_only=True):
    """Prove the finding `id` with one test file, `filename` and `source`, that asserts the right behaviour: it
    must fail on head and pass on base. If the feature is new, so that base fails as well, add `control`: the
    source of a second test file, an ordinary use of the feature that passes on head. Or give only `same_as`:
    the id of a finding with the same root cause."""

    id: str
    filename: Annotated[str, Meta(max_length=200)] = ""
    source: Annotated[str, Meta(max_length=100_000)] = ""
    control: Annotated[str, Meta(max_length=100_000)] | None = None
    same_as: str | None = None


def prove(call: Call, arguments: ProveArguments) -> Answer:
    if arguments.same_as:
        with call.edit() as (state, task):
            cause = join(state, own_finding(state, task, arguments.id), arguments.same_as)
        return {"id": arguments.id, "same_as": cause.id, "outcome": cause.outcome}
    finding = own_finding(call.state, call.task, arguments.id)
    if not (arguments.filename and arguments.source.strip()):
        raise Refusal("give `filename` and `source`, or `same_as`")
    if finding.proved:
        return {"id": finding.id, "outcome": finding.outcome, "note": "already proved; that proof is frozen"}
    path = free_path(call, finding, arguments.filename)
    proof, evidence = evaluate(call.workspace, call.state, path, arguments.source, arguments.control or "")
    with call.edit() as (state, task):
        finding = state.findings[finding.id]
        attempt = replace(finding, proof=proof)
        # A worse attempt never replaces a proof that fails on head.
        for target in {finding.id: finding, state.cause(finding.id).id: state.cause(finding.id)}.values():
            if not target.proved and strength(attempt) >= strength(target):
                target.proof = proof
                target.round = max(target.round, task.round)
    answer: Answer = {"id": finding.id, "outcome": proof.outcome, "base": proof.on_base, "head": proof.on_head}
    if proof.outcome in ADVICE:
        output = evidence.control_output or evidence.head_output
        answer |= {"advice": ADVICE[proof.outcome], "output": trim(output, 1500)}
    return answer


def own_finding(state: State, task: Task, finding_id: str) -> Finding:
    finding = state.findings.get(finding_id)
    if finding is None or (finding_id not in task.findings and all(c.task != task.id for c in finding.claims)):
        raise Refusal(f"{finding_id!r} is not a finding of this task; use the id that `report` or the brief gave")
    return finding


def join(state: State, finding: Finding, other_id: str) -> Finding:
    if other_id not in state.findings:
        raise Refusal(f"there is no finding {other_id!r}")
    own, cause = state.cause(finding.id), state.cause(other_id)
    if own is cause:
        return cause
    if cause.gone or cause.status == "refuted":
        raise Refusal(f"{cause.id} is {cause.status}, so it cannot stand for this one; prove yours")
    if cause.is_lead:
        raise Refusal(f"{cause.id} is only a linter's hint; prove yours")
    if own.proved or own.judged or own.source in FROM_PREPASS:
        raise Refusal(f"{own.id} already stands on its own; the judge will merge duplicates")
    merge(state, own, cause)
    return cause


def free_path(call: Call, finding: Finding, filename: str) -> str:
    """Where the proof runs: among the repository's tests, on a name that neither side has."""
    workspace = call.workspace
    name = re.sub(r"[^\w.-]", "_", filename.rpartition("/")[2], flags=re.ASCII).lstrip(".-") or "proof"
    near = finding.file if finding.anchor else next((file.path for file in call.state.files if not file.skipped), "")
    path = workspace.bench.place_proof(workspace.exports.path(call.head), name, near)
    if any(path in workspace.store.entries(tree) for tree in (call.head, call.state.subject.base_tree)):
        return workspace.bench.place_proof(
            workspace.exports.path(call.head), name.replace(".", f"_{finding.id}.", 1), near
        )
    return path


PROVE = Tool("prove", ProveArguments, prove, batch=True, parallel=True)
