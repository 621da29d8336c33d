"""Running a model: always in the sandbox, on bugbot's own interpreter, with nothing of the repository in sight."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct

from bugbot.sandbox import SCRATCH, TREE, Job, SandboxError
from bugbot.spec.guest.machine import MODEL_FILE
from bugbot.spec.records import Attack, Breaker, Case, Crash, Model, Step, Trace
from bugbot.text import trim
from bugbot.toolchains.python.interpreter import Interpreter
from bugbot.tools.dispatch import Refusal
from bugbot.workspace import Workspace

GUEST = Path(__file__).with_name("guest")
ANSWER = "answer.json"


class ModelError(Refusal):
    """The model does not load, or did not come to an end."""


class SearchOrder(Struct, kw_only=True):
    seed: int
    sequences: int  # without a new failure, before it stops
    seconds: float
    known: list[tuple[str, str]] = []
    report: bool = True  # False: look only for crashes


class Demonstration(Struct):
    shown: bool
    steps: list[Step]
    traces: list[Trace]


class Found(Struct):
    invariant: str
    demonstration: Demonstration


class SearchResult(Struct):
    found: list[Found]
    crashes: list[Crash]
    accepted: list[str]
    out_of_time: bool
    sequences: int = 0
    calls: int = 0


class Execution(Struct):
    error: str = ""
    endpoints: list[str] = []
    checks: list[str] = []
    traces: list[Trace] = []
    demonstrations: list[Demonstration] = []
    search: SearchResult | None = None


def execute(
    workspace: Workspace,
    model: Model,
    runs: Sequence[Case | Breaker] = (),
    attacks: Sequence[Attack] = (),
    shrink: bool = False,
    search: SearchOrder | None = None,
) -> Execution:
    transitions = [transition.move for transition in model.summary.transitions]
    order = {"transitions": transitions, "runs": runs, "attacks": attacks, "shrink": shrink, "search": search}
    files = {f"bugbot_model/{file.name}": file.read_bytes() for file in GUEST.glob("*.py")}
    files |= {MODEL_FILE: model.source.encode(), "order.json": msgspec.json.encode(order)}
    seconds = workspace.config.proof_seconds + (search.seconds if search else 0)
    result = workspace.bench.sandbox.run(
        python_job(workspace, ["-m", "bugbot_model", f"{SCRATCH}/{ANSWER}"], files, seconds)
    )
    if result.timed_out:
        raise ModelError(f"the model ran for over {seconds:g} seconds; look for a loop that does not end")
    try:
        execution = msgspec.json.decode(result.collected.get(ANSWER, b""), type=Execution)
    except ValueError as error:
        raise ModelError(f"the model gave no usable answer ({error}): {trim(result.output, 1500)}") from None
    if execution.error:
        raise ModelError(f"the model does not load: {execution.error}")
    return execution


def sandbox_trouble(workspace: Workspace) -> str:
    """Why no model can run here, if so. Asked before any agent is paid."""
    try:
        job = python_job(workspace, ["-c", "import hypothesis.stateful"], {}, workspace.config.proof_seconds)
        result = workspace.bench.sandbox.run(job)
    except SandboxError as error:
        return str(error)
    cause = result.output.strip().rpartition("\n")[2] or "it timed out"
    remedy = "add the folder that it needs to `sandbox.read`"
    return f"bugbot's Python cannot load Hypothesis in the sandbox ({cause}); {remedy}" if result.exit_code else ""


def python_job(workspace: Workspace, arguments: list[str], files: dict[str, bytes], seconds: float) -> Job:
    hypothesis = find_spec("hypothesis")
    if not (hypothesis and hypothesis.origin):
        raise SandboxError("Hypothesis is missing from bugbot's environment; install bugbot again")
    packages, checkout = Path(hypothesis.origin).resolve().parents[1], workspace.repo.root.resolve()
    borrowed = [packages.relative_to(checkout).as_posix()] if packages.is_relative_to(checkout) else []
    python = Path(sys.executable).resolve()
    return Job(
        argv=[str(python), "-S", "-B", *arguments],
        tree=workspace.exports.path(workspace.repo.tree("")),
        seconds=seconds,
        files=files,
        env={"PYTHONPATH": f"{TREE}/{borrowed[0]}" if borrowed else str(packages), "PYTHONHASHSEED": "0"},
        readable=[*Interpreter(python).base_folders(), *([] if borrowed else [packages])],
        borrowed=borrowed,
        collect=[ANSWER],
    )
