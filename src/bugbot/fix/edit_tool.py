"""`edit`: one replacement, checked against the scope lock and the edits of other fixers."""

from difflib import SequenceMatcher
from typing import Annotated

from msgspec import Meta

from bugbot.fix.edits import Conflict, apply_edits
from bugbot.fix.scope import refusal
from bugbot.fix.trial import frozen_paths
from bugbot.state.model import Edit, State, Task
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool


class EditArguments(Arguments, kw_only=True):
    """Replace `old`, which must occur exactly once in the file at `path`, with `new`. An empty `old` creates the file.
    `id` is the finding that the edit is for."""

    id: str = ""
    path: Annotated[str, Meta(max_length=1000)]
    old: str
    new: str


def edit(call: Call, arguments: EditArguments) -> Answer:
    store = call.workspace.store
    path = arguments.path.removeprefix(f"{call.workspace.reading_folder}/").removeprefix("./")
    with call.edit() as (state, task):
        if why := refusal(path, state.config.scope, store.entries(call.head), frozen_paths(state)):
            state.refusals.append(f"{task.id}: {path!r}: {why}")
            return {"applied": False, "refused": True, "error": f"the scope lock refuses {path!r}: {why}"}
        if arguments.id and arguments.id not in task.findings:
            raise Refusal(f"{arguments.id!r} is not a finding of this task")
        new = Edit(
            finding=arguments.id or meant_finding(call, task, path, arguments.old),
            path=path,
            old=arguments.old,
            new=arguments.new,
        )
        if not is_repeat(task.edits, new):
            try:
                apply_edits(store, call.head, [*task.edits, new])
            except Conflict as conflict:
                raise Refusal(str(conflict)) from None
            try:
                apply_edits(store, call.head, by_finding([*task.edits, new]))
            except Conflict:
                raise Refusal("this edit builds on one for a later finding; give it that finding's `id`") from None
            refuse_collision(call, state, by_finding([*task.edits, new]), new)
            task.edits = by_finding([*task.edits, new])
    return {"applied": True}


def refuse_collision(call: Call, state: State, edits: list[Edit], new: Edit) -> None:
    """The fixers of a wave work on one head. Found only when they are done, a conflict would take down all that was
    built on the losing edit."""
    proposed = {fix.task for fix in state.fixes_with("proposed")}
    mine = [edit for edit in edits if edit.path == new.path]
    for other in state.tasks.values():
        at_work = other.id != call.task.id and (other.status == "waiting" or other.id in proposed)
        if theirs := [edit for edit in other.edits if at_work and edit.path == new.path]:
            try:
                apply_edits(call.workspace.store, call.head, [*theirs, *mine])
                apply_edits(call.workspace.store, call.head, [*mine, *theirs])
            except Conflict:
                nearest = max(theirs, key=lambda edit: SequenceMatcher(None, edit.old, new.old).ratio())
                raise Refusal(
                    f"another fixer is replacing {nearest.old[:1500]!r} with {nearest.new[:1500]!r}. Pick an `old` "
                    "that does not overlap theirs. If you need those very lines, or their edit mends your finding too, "
                    "make no edit for it: what is still open is dealt again once their fix has landed"
                ) from None


def is_repeat(edits: list[Edit], new: Edit) -> bool:
    """The same call again changes nothing, unless it was undone in between."""
    later = edits[max((index for index, edit in enumerate(edits) if edit == new), default=len(edits)) :]
    return bool(later) and not any(edit.path == new.path and edit.new == new.old for edit in later[1:])


def by_finding(edits: list[Edit]) -> list[Edit]:
    """Each finding's edits together, as its commit will have them."""
    order = list(dict.fromkeys(edit.finding for edit in edits))
    return sorted(edits, key=lambda edit: order.index(edit.finding))


def meant_finding(call: Call, task: Task, path: str, old: str) -> str:
    """For an edit without an id: the nearest finding in that file, or else the one worked on last."""
    before, found, _ = (call.workspace.store.read_path(call.head, path) or b"").partition(old.encode() or b"\0")
    near = [finding for name in task.findings if (finding := call.state.findings[name]).file == path]
    if not (near and found):
        return task.edits[-1].finding if task.edits else task.findings[0]
    first = before.count(b"\n") + 1
    return min(near, key=lambda f: max(first - f.line, f.line - first - old.count("\n"), 0)).id


EDIT = Tool("edit", EditArguments, edit, batch=True)
