"""What the runner and a driver know of each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, Protocol

from msgspec import Struct


class Usage(Struct, kw_only=True, omit_defaults=True):
    input_tokens: int = 0  # neither read from the cache nor written to it
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]  # JSON Schema of the arguments; always an object


@dataclass(frozen=True)
class Launch:
    """One fresh agent to start for one task."""

    task: str
    shared_prompt: str  # the same bytes for every task of a wave, so it can be cached
    task_prompt: str
    shell_help: str  # how to call the tools with `bugbot tool`, for agents without MCP
    tools: Sequence[ToolSpec]
    call: Callable[[str, Any], Any]  # runs a tool by name; blocks, is thread-safe, answers {"error": ...} to bad calls
    model: str | None
    folder: Path  # a copy of the reviewed files, for reading
    repository: Path
    scratch: Path  # an empty folder, removed after the task
    log: Path  # where to keep the agent's output
    seconds: float
    stop: Event  # set when the run is ending
    budget_usd: float | None = None  # the most this agent may cost; only the claude driver can enforce it


@dataclass(frozen=True)
class Outcome:
    """How an agent ended. Whether its task is done is for the state file to say."""

    usage: Usage = field(default_factory=Usage)
    failure: str = ""  # one line; empty when the agent exited normally
    halt: bool = False  # no further agent can succeed now (usage limit, not logged in): stop launching


class Driver(Protocol):
    def run(self, launch: Launch) -> Outcome:
        """Run one agent to its end. Called from several threads at once."""

    def close(self) -> None:
        """Release what the agents shared."""
