"""Roles, tools, and the one way a call reaches a tool."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from bugbot.drivers.base import ToolSpec
from bugbot.errors import SandboxError, UsageError
from bugbot.mode import mode_of
from bugbot.state.model import State, Task
from bugbot.text import did_you_mean
from bugbot.workspace import Workspace

MAX_BATCH = 100
MAX_CALL_BYTES = 4_000_000
Answer = dict[str, Any]


class Refusal(Exception):
    """A call that is not accepted. The message tells the agent what to change."""


class Arguments(msgspec.Struct, kw_only=True):
    """Base of a tool's arguments. Its docstring is the tool's description."""


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Call:
    """A task's view of its run, as it was when the call arrived."""

    workspace: Workspace
    state: State
    task: Task

    @property
    def head(self) -> str:
        return self.task.tree or self.state.head

    @contextmanager
    def edit(self) -> Iterator[tuple[State, Task]]:
        with self.workspace.run.edit() as state:
            task = state.tasks[self.task.id]
            if task.status != "waiting":
                raise Refusal(f"this task is {task.status}; stop here")
            if state.head != self.state.head:
                raise Refusal("the code changed during this call; make it again")
            yield state, task


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    arguments: type[A]
    run: Callable[[Call, A], Answer]
    batch: bool = False  # also takes a list, and answers with one
    parallel: bool = False  # the items of a list do not depend on each other

    @property
    def spec(self) -> ToolSpec:
        (top,), definitions = msgspec.json.schema_components([self.arguments])
        schema = inline(top, definitions)
        description = " ".join(schema.pop("description", "").split())
        if self.batch:
            schema = {
                "type": "object",
                "properties": {"items": {"type": "array", "items": schema}},
                "required": ["items"],
            }
        return ToolSpec(self.name, description, schema)


def inline(schema: Any, definitions: dict[str, Any]) -> Any:
    """The schema without references and titles, which agent CLIs pass on unevenly."""
    if isinstance(schema, list):
        return [inline(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        named = definitions[schema["$ref"].rpartition("/")[2]]
        return inline({key: value for key, value in named.items() if key != "title"}, definitions)
    return {key: inline(value, definitions) for key, value in schema.items()}


@dataclass(frozen=True)
class Prompt:
    shared: str  # the same for the tasks of a wave, so that it is cached once
    own: str


@dataclass(frozen=True)
class Role:
    prompt: Callable[[Call], Prompt]
    tools: Sequence[Tool[Any]]  # `finish` among them


def call_tool(workspace: Workspace, task_id: str, name: str, arguments: Any) -> Answer | list[Answer]:
    """Run a tool. Whatever an agent can mend comes back as {"error": ...}."""
    state = workspace.run.load()
    if task_id not in state.tasks:
        raise UsageError(f"unknown task {task_id!r}; `bugbot tasks` lists those that wait")
    call = Call(workspace, state, state.tasks[task_id])
    try:
        received = len(msgspec.json.encode(arguments))
    except UnicodeEncodeError:
        return {"error": "the arguments hold a lone surrogate; write it as an escape inside the source text"}
    if received > MAX_CALL_BYTES:
        return {"error": f"the arguments are over the limit of {MAX_CALL_BYTES:,} bytes"}
    answer = dispatch(call, name, arguments)
    with workspace.run.edit() as state:
        task = state.tasks[task_id]
        task.calls += 1
        task.bytes_from_agent += received
        task.bytes_to_agent += len(msgspec.json.encode(answer))
    return answer


def dispatch(call: Call, name: str, arguments: Any) -> Answer | list[Answer]:
    role = mode_of(call.state).roles[call.task.role]
    tools = {tool.name: tool for tool in role.tools}
    if name == "finish" and call.task.status == "done":
        return {"accepted": True}
    if call.task.status != "waiting":
        return {"error": f"this task is {call.task.status}; stop here"}
    if name == "brief":
        prompt = role.prompt(call)
        fields = {key: getattr(call.task, key) for key in ("role", "angles", "files", "findings")}
        return fields | {"prompt": f"{prompt.shared}\n\n{prompt.own}"}
    if name not in tools:
        return {
            "error": f"a {call.task.role} has no tool {name!r}{did_you_mean(name, tools)}; it has {', '.join(tools)}"
        }
    tool = tools[name]
    items = arguments.get("items", arguments) if isinstance(arguments, dict) else arguments
    if not tool.batch or not isinstance(items, list):
        return run_one(call, tool, items)
    if not 1 <= len(items) <= MAX_BATCH:
        return {"error": f"send between 1 and {MAX_BATCH} items"}
    with ThreadPoolExecutor(os.cpu_count() if tool.parallel else 1) as pool:
        return list(pool.map(lambda item: run_one(call, tool, item), items))


def run_one(call: Call, tool: Tool[Any], arguments: Any) -> Answer:
    try:
        return tool.run(call, msgspec.convert(arguments, tool.arguments, strict=False))
    except (msgspec.ValidationError, Refusal, SandboxError) as error:
        return ({"accepted": False} if tool.name == "finish" else {}) | {"error": str(error)}


def accept(task: Task, notes: dict[str, str]) -> Answer:
    """What every `finish` ends with."""
    task.status = "done"
    task.notes = {key: note[:1000] for key, note in notes.items()}
    return {"accepted": True}


def require_all(wanted: Sequence[str], given: Sequence[str], what: str) -> None:
    if missing := [name for name in wanted if name not in given]:
        raise Refusal(f"{what} missing for: {', '.join(missing)}")
