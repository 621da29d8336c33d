"""Checking the findings against a new head or base: following their lines, and running their proofs again."""

import os
from concurrent.futures import ThreadPoolExecutor

from bugbot.change.anchor import anchor_at, find_anchor
from bugbot.change.hunks import find_hunks, follow_line, split_lines
from bugbot.change.objects import ObjectStore
from bugbot.errors import SandboxError
from bugbot.review.proofs import evaluate, one_line, rerun, same_failure
from bugbot.review.standing import stale
from bugbot.state.findings import Finding
from bugbot.state.merging import separate
from bugbot.state.model import State
from bugbot.workspace import Workspace


def refreshed(workspace: Workspace, state: State) -> list[Finding]:
    findings = stale(state)
    moved = relocate(workspace.store, state, findings)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda finding: recheck(workspace, state, finding, finding.id in moved), findings))
    return findings


def relocate(store: ObjectStore, state: State, findings: list[Finding]) -> set[str]:
    """Point each finding at its line in head. Returns those whose enclosing code has changed."""
    if not findings:
        return set()
    entries = store.entries(state.head)
    renamed = {file.old_path: file.path for file in state.files if file.old_path}
    deleted = {file.path: file.base for file in state.files if not file.head}
    for finding in findings:
        finding.file = finding.file if finding.file in entries else renamed.get(finding.file, finding.file)
    blobs = {f.id: entries[f.file].blob if f.file in entries else deleted.get(f.file, "") for f in findings}
    known = store.sizes(finding.blob for finding in findings if finding.blob)
    hunks = find_hunks(store, ((f.blob, blobs[f.id]) for f in findings if f.blob in known))
    changed = set()
    for finding in findings:
        blob, anchor = blobs[finding.id], finding.anchor
        if anchor and blob != finding.blob:
            source = store.read(blob)
            line = follow_line(hunks.get((finding.blob, blob), []), finding.line)
            if anchor_at(finding.file, source, line) != anchor:
                line = find_anchor(finding.file, source, anchor) or min(line, len(split_lines(source)))
            finding.line, finding.anchor = max(line, 1), anchor_at(finding.file, source, line) or anchor
        if (blob != finding.blob and (not blob or finding.anchor != anchor)) or not anchor:
            changed.add(finding.id)
        finding.blob = blob
    return changed


def recheck(workspace: Workspace, state: State, finding: Finding, code_changed: bool) -> None:
    """Only a passing proof, a verified fix or a judge closes a finding."""
    try:
        if finding.status == "set-aside":
            finding.gone = finding.gone or code_changed  # hunters are no longer told of it, and may raise it anew
        elif finding.reproduced:
            recheck_proof(workspace, state, finding)
        else:
            recheck_claim(state, finding, code_changed)
    except SandboxError:
        finding.gone = False  # the pre-pass names the cause, and runs this again once it is mended
        return
    finding.tree = state.head
    if finding.proof:
        finding.proof.base_tree = state.subject.base_tree


def recheck_claim(state: State, finding: Finding, code_changed: bool) -> None:
    statuses = {fix.status for fix in state.fixes if fix.finding == state.cause(finding.id).id}
    was_gone = finding.gone
    # An applied fix that the user has edited or reverted since no longer vouches for anything.
    finding.gone = "landed" in statuses or ("applied" in statuses and was_gone and not code_changed)
    if not finding.gone and (code_changed or was_gone):
        finding.rulings = []


def recheck_proof(workspace: Workspace, state: State, finding: Finding) -> None:
    proof = finding.proof
    assert proof
    run = rerun(workspace, state.head, proof)
    was_gone = finding.gone
    # Twice, so that a bug which shows only at times is not closed by luck.
    finding.gone = run.status == "passed" and (was_gone or rerun(workspace, state.head, proof).status == "passed")
    if finding.gone:
        return
    if run.status == "error" or not same_failure(one_line(run), proof.on_head):
        finding.rulings = []  # it fails in another way now, which may be the proof's fault
    if proof.base_tree != state.subject.base_tree or not same_failure(one_line(run), proof.on_head):
        evidence = workspace.run.evidence(proof.evidence)
        fresh = evaluate(workspace, state, proof.path, evidence.source, evidence.control)[0]
        if fresh.outcome in ("regression", "new") or proof.base_tree != state.subject.base_tree:
            finding.proof = fresh if fresh.outcome in ("regression", "new", "pre-existing") else proof


def free_survivors(state: State) -> None:
    """A duplicate whose own proof still fails, though its cause is fixed, was a bug of its own."""
    for finding in list(state.findings.values()):
        if finding.duplicate_of and state.cause(finding.id).gone and finding.reproduced and not finding.gone:
            separate(state, finding)
