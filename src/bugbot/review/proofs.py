"""Running a proof on base and head, and what the results mean."""

import re
from typing import TYPE_CHECKING

from bugbot.state.findings import Evidence, Proof, ProofOutcome
from bugbot.state.model import State
from bugbot.workspace import Workspace

if TYPE_CHECKING:
    from bugbot.toolchains.workbench import ProofRun

LOCAL_PREFIX = re.compile(r"\w+\.<locals>\.")  # how Python prints a class that a test defines
UNRELATED = "it ran none of the changed files"


def run_on(workspace: Workspace, tree: str, path: str, source: str) -> "ProofRun":
    return workspace.bench.run_proof(workspace.exports.path(tree), path, source.encode())


def rerun(workspace: Workspace, tree: str, proof: Proof) -> "ProofRun":
    return run_on(workspace, tree, proof.path, workspace.run.evidence(proof.evidence).source)


def evaluate(workspace: Workspace, state: State, path: str, source: str, control: str) -> tuple[Proof, Evidence]:
    base_tree = state.subject.base_tree
    head = run_on(workspace, state.head, path, source)
    evidence = Evidence(source=source, control=control, head_output=head.output)
    on_base, on_head = "not run", one_line(head)
    outcome: ProofOutcome
    if head.status == "error":
        outcome = "error"
    elif not touches_change(state, head):
        outcome, on_head = "error", f"{UNRELATED}: {on_head}"
    elif run_on(workspace, state.head, path, source).status != head.status:
        outcome = "flaky"
    elif head.status == "passed":
        outcome = "refuted"
    elif state.request.whole:
        outcome = "pre-existing"
    else:
        base = run_on(workspace, base_tree, path, source)
        evidence.base_output, on_base = base.output, one_line(base)
        if base.status == "passed":
            outcome = "regression"
        elif control and shows_new_feature(workspace, state, path, evidence):
            outcome = "new"
        else:
            outcome = "pre-existing" if base.status == "failed" else "error"
    proof = Proof(
        outcome=outcome,
        path=path,
        blob=workspace.store.write(source.encode()),
        evidence=workspace.run.save_evidence(evidence),
        base_tree=base_tree,
        on_base=on_base,
        on_head=on_head,
    )
    return proof, evidence


def touches_change(state: State, run: "ProofRun") -> bool:
    """False only where it is certain. A file that the change removes matters by not being loaded."""
    if run.loaded is None or any(not file.head or file.old_path for file in state.files if not file.skipped):
        return True
    return any(file.path in run.loaded for file in state.files)


def shows_new_feature(workspace: Workspace, state: State, path: str, evidence: Evidence) -> bool:
    """The control must pass on head only."""
    head = run_on(workspace, state.head, path, evidence.control)
    if head.status != "passed":
        evidence.control_output = f"The control must pass on head, but:\n{head.output}"
    elif run_on(workspace, state.subject.base_tree, path, evidence.control).status == "passed":
        evidence.control_output = "The control passes on base too, so it does not use anything new."
    return not evidence.control_output


def one_line(run: "ProofRun") -> str:
    return (
        "passes" if run.status == "passed" else LOCAL_PREFIX.sub("", " ".join(run.summary.split()))[:300] or run.status
    )


def same_failure(one: str, other: str) -> bool:
    """Whether two one-line failures differ in no more than numbers and addresses."""
    return re.sub(r"0x\w+|\d+", "", one) == re.sub(r"0x\w+|\d+", "", other)
