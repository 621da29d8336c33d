"""Carrying a run over to new content: what still holds is kept, the rest is done again."""

from bugbot.change.files import describe_changes, left_out_files
from bugbot.change.hunks import find_hunks, size_of
from bugbot.fix.carrying import carry_fixes
from bugbot.review.coverage import in_paths, last_hunted, rules_digest
from bugbot.review.dismissing import apply_dismissals
from bugbot.state.model import Request, State, Subject
from bugbot.workspace import Workspace


def sync(workspace: Workspace, state: State, subject: Subject, request: Request) -> None:
    before = state.subject
    edited = not state.head or (subject.tree, subject.base_tree) != (before.tree, before.base_tree)
    refocused = focus(request) != focus(state.request)
    state.subject, state.request = subject, request
    if edited:
        # What was hunted must outlive an amend and a `git gc`.
        workspace.store.pack(subject.tree, subject.base_tree, workspace.store.folder)
        state.history = []
    if edited or refocused:
        state.rounds_before = state.round
    move_head(workspace, state, carry_fixes(workspace, state, edited))
    if subject.base_tree != before.base_tree:
        forget_other_changes(state)
    cancel_outdated_sweeps(state, refocused)
    for task in state.tasks_with("waiting", "failed"):
        if task.role in ("fixer", "verifier") and not request.fix:
            task.status = "cancelled"


def focus(request: Request) -> tuple[object, ...]:
    return (request.paths, request.angles, request.quick)


def move_head(workspace: Workspace, state: State, head: str) -> None:
    store, exclude = workspace.store, state.config.exclude
    if head != state.head:
        for task in state.tasks_with("waiting", "failed"):
            if task.role in ("prover", "judge", "fixer", "verifier"):
                task.status = "cancelled"
    state.head = head
    base = workspace.repo.tree("") if state.request.whole else state.subject.base_tree
    changes = store.changes(base, head, renames=True)
    if state.request.whole and state.request.paths:
        changes = [change for change in changes if in_paths(state, change.path)]
    proofs = {finding.proof.blob for finding in state.mended_by(state.fixes) if finding.proof}
    state.files = describe_changes(store, changes, exclude, proofs)
    changed = {file.path for file in state.files}
    state.files += left_out_files({p: why for p, why in state.subject.left_out.items() if p not in changed}, exclude)
    measure_edits(workspace, state)
    apply_dismissals(store, state)


def measure_edits(workspace: Workspace, state: State) -> None:
    """Note how each file differs from the content in which it was last hunted."""
    store = workspace.store
    hunted = last_hunted(state)
    now = {file.path: file.head for file in state.files if not file.skipped}
    missing = hunted.keys() - {file.path for file in state.files}
    entries = store.entries(state.head) if missing else {}
    blobs = {path: entries[path].blob if path in entries else "" for path in missing}
    state.reverted = sorted(path for path, blob in blobs.items() if blob == hunted[path].base != hunted[path].head)
    now |= {path: blobs[path] for path in state.reverted}
    pairs = {
        path: (hunted[path].head, blob) for path, blob in now.items() if path in hunted and hunted[path].head != blob
    }
    hunks = find_hunks(store, pairs.values())
    state.edit_sizes = {path: size_of(hunks[pair]) for path, pair in pairs.items()}


def cancel_outdated_sweeps(state: State, refocused: bool) -> None:
    """Hunters that have yet to finish cannot vouch for content other than what they were dealt."""
    versions = {file.path: file.version for file in state.files}
    unfinished = {task.sweep for task in state.tasks_with("waiting", "failed")}
    dealt = {task.sweep for task in state.tasks.values()}
    for index, sweep in enumerate(state.sweeps):
        if sweep.result == "running" and (index in unfinished or index not in dealt):
            moved = any(versions.get(p) != f.version and p not in state.reverted for p, f in sweep.files.items())
            if moved or refocused or sweep.rules != rules_digest(state):
                sweep.result = "cancelled"
    for task in state.tasks_with("waiting", "failed"):
        if task.sweep is not None and state.sweeps[task.sweep].result == "cancelled":
            task.status = "cancelled"


def forget_other_changes(state: State) -> None:
    """With a new base, findings outside the change belong to an earlier one. Those that block are judged anew."""
    changed = {file.path for file in state.files}
    in_use = {fix.finding for fix in state.fixes_with("landed")}
    in_use |= {name for task in state.tasks_with("waiting", "failed") for name in task.findings}
    for cause in state.causes:
        if cause.file in changed or cause.id in in_use or not cause.claims:
            continue
        if cause.status != "open" or cause.priority == "INFO":
            for name in (cause.id, *cause.duplicates):
                del state.findings[name]
        elif not cause.reproduced:
            cause.rulings = []
    state.fixes = [fix for fix in state.fixes if not fix.finding or fix.finding in state.findings]
