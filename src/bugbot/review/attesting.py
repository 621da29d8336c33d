"""Writing the receipt for a head on which every gate holds, and withdrawing one that no longer does."""

from collections import Counter
from datetime import UTC, datetime

import msgspec

from bugbot.change.files import printable
from bugbot.files import write_atomically
from bugbot.receipts import Receipt, read_receipts, receipt_path
from bugbot.review.coverage import counted_sweeps, rules_digest
from bugbot.review.scratch import unused_scratch
from bugbot.review.standing import blocking
from bugbot.review.verdict import head_is_clean, in_users_tree
from bugbot.state.model import State
from bugbot.workspace import Workspace


def attest(workspace: Workspace, state: State) -> None:
    if state.mode != "review" or state.request.whole:
        return
    withdraw_receipts(workspace, state)
    if head_is_clean(state):
        path = receipt_path(workspace.repo, state.head, state.subject.base_tree)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(receipt_of(workspace, state))))


def withdraw_receipts(workspace: Workspace, state: State) -> None:
    """Those for this content, or for the very file in which a bug has been found since."""
    bugs = in_users_tree(state)
    entries = workspace.store.entries(state.subject.tree) if bugs else {}
    for receipt in read_receipts(workspace.repo, f"*-{state.subject.base_tree[:16]}.json") if bugs else ():
        same_file = any(bug.file in entries and receipt.files.get(bug.file) == entries[bug.file] for bug in bugs)
        if same_file or receipt.tree == state.subject.tree or (receipt.tree == state.head and blocking(state)):
            receipt_path(workspace.repo, receipt.tree, receipt.base_tree).unlink(missing_ok=True)


def receipt_of(workspace: Workspace, state: State) -> Receipt:
    subject, config = state.subject, state.config
    assert state.prepass
    return Receipt(
        written=datetime.now(UTC).isoformat(timespec="seconds"),
        base_commit=subject.base_commit,
        base_tree=subject.base_tree,
        tree=state.head,
        files={printable(c.path): c.after for c in workspace.store.changes(subject.base_tree, state.head)},
        skipped={file.path: file.skipped for file in state.files if file.skipped},
        scratch=unused_scratch(workspace, state),
        settings={
            "angles": [angle.id for angle in state.angles],
            "rules": rules_digest(state),
            **{name: getattr(config, name) for name in ("agent", "model", "hunters", "exclude", "setup", "test")},
        },
        dismissals={
            finding.id: f"{finding.title}: {finding.dismissed}" for finding in state.causes if finding.dismissed
        },
        evidence={
            "sandbox": state.prepass.sandbox,
            "linters": state.prepass.lint.tools,
            "tests": state.prepass.suite,
            "rounds": sorted({sweep.round for sweep in counted_sweeps(state)}),
            "tasks": Counter(task.role for task in state.tasks_with("done")),
            "findings": {finding.id: f"{finding.status}: {finding.title}" for finding in state.causes},
        },
    )
