"""`run`: a shell command in the sandbox."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta

from bugbot.change.objects import FILE, Entry
from bugbot.fix.edits import apply_edits
from bugbot.review.coverage import blobs_before
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool

MAX_OUTPUT = 12_000
COMPARISONS = {"both": ("base", "head"), "all": ("base", "before", "head")}


class RunArguments(Arguments, kw_only=True):
    """Run a shell command in a sandbox, at the root of a throwaway copy of the code: no network, no git,
    nothing kept between calls. `files` maps relative paths to text that is written there first. `on` picks the
    code before the change (base), after it (head), or both for a comparison. Where your task is about edits to the
    change, `all` adds head as it was before them."""

    command: Annotated[str, Meta(min_length=1, max_length=100_000, pattern="^[^\\x00]*$")]
    files: dict[str, str] = {}
    on: Literal["base", "head", "both", "all"] = "head"


def run(call: Call, arguments: RunArguments) -> Answer:
    if arguments.on not in COMPARISONS:
        return run_on(call, arguments, arguments.on)
    return {side: run_on(call, arguments, side) for side in COMPARISONS[arguments.on]}


def run_on(call: Call, arguments: RunArguments, side: str) -> Answer:
    workspace = call.workspace
    files = {inside_tree(path): text.encode() for path, text in arguments.files.items()}
    if side == "head":
        edits = workspace.run.load().tasks[call.task.id].edits
        files = apply_edits(workspace.store, call.head, edits) | files
    tree = workspace.exports.path(tree_of(call, side))
    changed = [file.path for file in call.state.files if not file.skipped]
    result = workspace.bench.shell(tree, arguments.command, files, changed)
    answer = {"exit_code": result.exit_code, "output": trim(result.output, MAX_OUTPUT)}
    return answer | ({"timed_out": True} if result.timed_out else {})


def tree_of(call: Call, side: str) -> str:
    state, store = call.state, call.workspace.store
    if side != "before":
        return call.head if side == "head" else state.subject.base_tree
    # A fixer's edits and a verifier's fixes are not in the run's head yet; those of a follow-up hunt are.
    hunted = {} if call.task.sweep is None else blobs_before(state, call.task.round)
    now = store.entries(state.head)
    return store.with_entries(
        state.head,
        {path: Entry(now[path].mode if path in now else FILE, blob) if blob else None for path, blob in hunted.items()},
    )


def inside_tree(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0].startswith("/") or ".." in parts or "\0" in path:
        raise Refusal(f"{path!r} is not a relative path inside the repository")
    return "/".join(parts)


RUN = Tool("run", RunArguments, run, batch=True, parallel=True)
