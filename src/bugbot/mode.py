"""What the runner needs from a mode such as `review`: its roles, its plan and its verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from bugbot.state.findings import Finding
from bugbot.state.model import State, Task
from bugbot.workspace import Workspace

if TYPE_CHECKING:
    from bugbot.tools.dispatch import Role

VerdictName = Literal["ALL_CLEAN", "NO_FINDINGS", "BUGS_FOUND", "INCOMPLETE"]


@dataclass(frozen=True)
class Chore:
    """Work that the engine does itself. One of a name runs at a time, and never twice with the same key."""

    name: str  # shown as progress
    key: str
    run: Callable[[Workspace], None]


@dataclass(frozen=True)
class Gate:
    name: str
    reasons: list[str]  # why it does not hold

    @property
    def holds(self) -> bool:
        return not self.reasons


@dataclass(frozen=True)
class Verdict:
    name: VerdictName
    exit_code: int
    gates: list[Gate] = field(default_factory=list)
    summary: str = ""  # one sentence, where the findings do not speak for themselves
    remarks: Mapping[str, list[str]] = field(default_factory=dict)  # further lines for the report, by a short label


@dataclass(frozen=True)
class Mode:
    """`settle`, `plan`, `chores` and `verdict` read nothing but the state."""

    roles: Mapping[str, "Role"]
    settle: Callable[[State], None]  # the bookkeeping that follows from what has happened
    plan: Callable[[State], Sequence[Task]]  # tasks to add
    chores: Callable[[State], Sequence[Chore]]
    verdict: Callable[[State], Verdict]
    # For `bugbot replay`, where a proof is no test file: the text to print, and the exit code.
    replay: Callable[[Workspace, State, Finding], tuple[str, int]] | None = None


def mode_of(state: State) -> Mode:
    """Each mode is a package with a `mode` module."""
    mode: Mode = import_module(f"bugbot.{state.mode}.mode").MODE
    return mode
