"""Starting a run on a spec, or going on with it."""

import msgspec

from bugbot.errors import UsageError
from bugbot.review.dismissing import apply_dismissals
from bugbot.review.standing import blocking
from bugbot.spec.document import outline
from bugbot.spec.execution import sandbox_trouble
from bugbot.spec.records import Work, editing, work_of
from bugbot.state.model import State
from bugbot.text import digest
from bugbot.workspace import Workspace


def prepare(workspace: Workspace, state: State) -> None:
    store, path = workspace.store, state.request.topic
    entry = store.entries(state.head).get(path)
    if entry is None:
        raise UsageError(f"{path} is ignored by git, or in a submodule; `git add --force` it, or run bugbot there")
    key = digest(entry.blob, str(state.request.seed))
    if key != work_of(state).key:
        found = outline(path, store.read(entry.blob))
        tree = store.with_entries(workspace.repo.tree(""), {path: entry})
        work = Work(key=key, path=path, blob=entry.blob, tree=tree, routes=found.routes, elsewhere=found.elsewhere)
        start_anew(workspace, state, work)
    with editing(state) as work:
        if not work.summary or work.no_sandbox:
            work.no_sandbox = sandbox_trouble(workspace)
        if work.searched and work.searched.problem and not state.tasks_with("waiting"):
            work.searched = None  # its cause may be mended


def start_anew(workspace: Workspace, state: State, work: Work) -> None:
    """A model of other text says nothing about this text. What was open becomes a list of things to try again."""
    work.earlier = [f"{finding.title} ({finding.input})" for finding in blocking(state)] or work_of(state).earlier
    work.first_task = len(state.tasks)
    for task in state.tasks_with("waiting", "failed"):
        task.status = "cancelled"
    state.work, state.findings, state.rounds, state.rounds_before = msgspec.to_builtins(work), {}, [], 0
    apply_dismissals(workspace.store, state)
