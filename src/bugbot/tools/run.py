"""`run`: a shell command in the sandbox."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta

from bugbot.fix.edits import apply_edits
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool

MAX_OUTPUT = 12_000


class RunArguments(Arguments, kw_only=True):
    """Run a shell command in a sandbox, at the root of a throwaway copy of the code: no network, no git,
    nothing kept between calls. `files` maps relative paths to text that is written there first. `on` picks the
    code before the change (base), after it (head), or both for a comparison."""

    command: Annotated[str, Meta(min_length=1, max_length=100_000, pattern="^[^\\x00]*$")]
    files: dict[str, str] = {}
    on: Literal["base", "head", "both"] = "head"


def run(call: Call, arguments: RunArguments) -> Answer:
    if arguments.on != "both":
        return run_on(call, arguments, arguments.on)
    base, head = run_on(call, arguments, "base"), run_on(call, arguments, "head")
    return {"base": base, "head": head}


def run_on(call: Call, arguments: RunArguments, side: str) -> Answer:
    workspace = call.workspace
    files = {inside_tree(path): text.encode() for path, text in arguments.files.items()}
    if side == "head":
        edits = workspace.run.load().tasks[call.task.id].edits
        files = apply_edits(workspace.store, call.head, edits) | files
    tree = workspace.exports.path(call.head if side == "head" else call.state.subject.base_tree)
    changed = [file.path for file in call.state.files if not file.skipped]
    result = workspace.bench.shell(tree, arguments.command, files, changed)
    answer = {"exit_code": result.exit_code, "output": trim(result.output, MAX_OUTPUT)}
    return answer | ({"timed_out": True} if result.timed_out else {})


def inside_tree(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0].startswith("/") or ".." in parts or "\0" in path:
        raise Refusal(f"{path!r} is not a relative path inside the repository")
    return "/".join(parts)


RUN = Tool("run", RunArguments, run, batch=True, parallel=True)
