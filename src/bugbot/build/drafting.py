"""The builder's `edit`. Its draft is its task's tree, so `run` and the reading folder show it."""

from typing import Annotated

from msgspec import Meta

from bugbot.change.classify import is_source, matcher, skip_reason
from bugbot.change.objects import FILE, Change, Entry, ObjectStore
from bugbot.fix.edits import Conflict, replace
from bugbot.fix.scope import refusal
from bugbot.fix.trial import frozen_paths
from bugbot.state.model import Edit, State
from bugbot.text import some
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool


class EditArguments(Arguments, kw_only=True):
    """Replace `old`, which must occur exactly once in the file at `path`, with `new`. With no `old`, `new` becomes the
    whole file, whether or not it exists. `delete` removes the file."""

    path: Annotated[str, Meta(max_length=1000)]
    old: str = ""
    new: str | None = None
    delete: bool = False


def edit(call: Call, arguments: EditArguments) -> Answer:
    store = call.workspace.store
    path = arguments.path.removeprefix(f"{call.workspace.reading_folder}/").removeprefix("./")
    if arguments.delete == (arguments.new is not None):
        raise Refusal("give either `new` or `delete`")
    with call.edit() as (state, task):
        if why := locked_because(store, state, task.tree, path):
            state.refusals.append(f"{task.id}: {path!r}: {why}")
            return {"applied": False, "refused": True, "error": f"the scope lock refuses {path!r}: {why}"}
        entry = None
        if arguments.new is not None:
            content = edited(store.read_path(task.tree, path), Edit(path=path, old=arguments.old, new=arguments.new))
            entry = Entry(store.entries(task.tree).get(path, Entry(FILE, "")).mode, store.write(content))
        task.tree = store.with_entries(task.tree, {path: entry})
        call.workspace.show_to_agents(task.tree)
    return {"applied": True}


def edited(content: bytes | None, change: Edit) -> bytes:
    if not change.old:
        return change.new.encode()
    if content and change.old in change.new and change.new.encode() in content:  # the same call again
        return content
    try:
        return replace(content, change)
    except Conflict as conflict:
        raise Refusal(str(conflict)) from None


def locked_because(store: ObjectStore, state: State, tree: str, path: str) -> str:
    """The fixers' scope lock, and no code where hunters would never look."""
    if why := refusal(path, state.config.scope, store.entries(tree), frozen_paths(state)):
        return why
    skipped = "excluded" if matcher(state.config.exclude)(path) else skip_reason(path)
    return f"the review would skip it as {skipped}" if skipped and is_source(path) else ""


def undo_locked_changes(call: Call, changes: list[Change]) -> None:
    """The scope lock again, on the whole draft: the settings may have changed since an edit."""
    store = call.workspace.store
    locked = {c.path: c.before for c in changes if locked_because(store, call.state, call.head, c.path)}
    if locked:
        with call.edit() as (state, task):
            task.tree = store.with_entries(task.tree, locked)
            state.refusals += [f"{task.id}: {path!r}: it was locked after the edit" for path in locked]
        raise Refusal(f"the scope lock now refuses {some(locked)}, so those edits were undone; go on without them")


EDIT = Tool("edit", EditArguments, edit, batch=True)
