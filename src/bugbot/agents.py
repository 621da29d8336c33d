"""Giving a task to a fresh agent, through a driver or through the host."""

import tempfile
import time
from pathlib import Path
from threading import Event, Lock
from typing import Any

from msgspec.structs import astuple

from bugbot.drivers import default_model, open_driver
from bugbot.drivers.base import Driver, Launch, Outcome, Usage
from bugbot.files import write_atomically
from bugbot.mode import mode_of
from bugbot.prompting import render, shell_help
from bugbot.settings.config import Config, RoleAgent
from bugbot.state.model import State, Task
from bugbot.tools.dispatch import Call, call_tool
from bugbot.workspace import Workspace

MAX_ATTEMPTS = 2
GRACE_SECONDS = 20  # for an agent to report its usage once its task is over


def agent_for(config: Config, role: str) -> tuple[str, str | None]:
    """The agent and the model for a role. Verifiers get another model than the fixer's unless the user names theirs."""
    own = config.roles.get(role, RoleAgent())
    agent = config.agent if config.agent in ("host", "none") else own.agent or config.agent
    if own.model and (agent != "host" or own.agent in (None, "claude")):  # a host cannot start another vendor's model
        return agent, own.model
    general = config.model if agent == config.agent else None
    if role == "verifier":
        fixer_agent, fixer_model = agent_for(config, "fixer")
        return agent, default_model(agent, role, fixer_model if fixer_agent == agent else None) or general
    return agent, general or default_model(agent, role)


class Agents:
    def __init__(self, workspace: Workspace, config: Config) -> None:
        self.workspace = workspace
        self.config = config
        self.halt = ""  # why no further agent can succeed
        self._drivers: dict[str, Driver] = {}
        self._lock = Lock()
        self._stops: dict[str, Event] = {}
        self._over_since: dict[str, float] = {}
        self._ending = False

    def work_on(self, task_id: str, budget: float) -> None:
        workspace = self.workspace
        stop = self._stops[task_id] = Event()
        with workspace.run.edit() as state:
            task = state.tasks[task_id]
            task.agents += 1
        role = mode_of(state).roles[task.role]
        call = Call(workspace, state, task)
        prompt, specs = role.prompt(call), [tool.spec for tool in role.tools]
        agent, model = agent_for(self.config, task.role)
        log = workspace.run.folder / "logs" / f"{task_id}.{task.agents}.log"
        log.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="tmp", dir=workspace.run.folder) as scratch:
            launch = Launch(
                task=task_id,
                shared_prompt=prompt.shared,
                task_prompt=prompt.own,
                shell_help=shell_help(workspace.repo.root, task_id, specs),
                tools=specs,
                call=lambda name, arguments: call_tool(workspace, task_id, name, arguments),
                model=model,
                folder=workspace.show_to_agents(call.head),
                repository=workspace.repo.root,
                scratch=Path(scratch),
                log=log,
                seconds=self.config.agent_minutes * 60,
                stop=stop,
                budget_usd=budget,
            )
            outcome = Outcome() if self._ending else self._driver(agent).run(launch)
        del self._stops[task_id]
        self._record(task_id, outcome, len((prompt.shared + prompt.own).encode()))

    def _record(self, task_id: str, outcome: Outcome, prompt_bytes: int) -> None:
        with self.workspace.run.edit() as state:
            task = state.tasks[task_id]
            task.usage = add_usage(task.usage, outcome.usage)
            task.bytes_to_agent += prompt_bytes
            if task.status != "waiting" or self._ending:
                return
            task.failure = outcome.failure or "it ended without calling `finish`"
            if outcome.halt:
                self.halt = outcome.failure
            else:
                task.attempts += 1
                task.status = "failed" if task.attempts >= MAX_ATTEMPTS else "waiting"

    def _driver(self, name: str) -> Driver:
        with self._lock:
            if name not in self._drivers:
                self._drivers[name] = open_driver(name, self.config)
            return self._drivers[name]

    def stop_finished(self, state: State | None, everything: bool = False) -> None:
        """Stop the agents that linger after their task is over."""
        self._ending = self._ending or everything
        for task_id, stop in list(self._stops.items()):
            if state and state.tasks[task_id].status != "waiting":
                self._over_since.setdefault(task_id, time.monotonic())
            if everything or time.monotonic() - self._over_since.get(task_id, time.monotonic()) > GRACE_SECONDS:
                stop.set()

    def close(self) -> None:
        for driver in self._drivers.values():
            driver.close()


def add_usage(*usages: Usage) -> Usage:
    totals = map(sum, zip(*map(astuple, (Usage(), *usages)), strict=True))
    return Usage(**dict(zip(Usage.__struct_fields__, totals, strict=True)))


def host_tasks(workspace: Workspace) -> list[dict[str, Any]]:
    """The waiting tasks, for a caller that starts agents itself. A brief is a file: it may not fit a tool's output."""
    state = workspace.run.load()
    return [
        {
            "id": task.id,
            "role": task.role,
            "round": task.round,
            "model": agent_for(state.config, task.role)[1],
            "brief": str(brief := write_brief(workspace, state, task)),
            "prompt": render("host", task=task, brief=brief),
        }
        for task in state.tasks_with("waiting")
    ]


def write_brief(workspace: Workspace, state: State, task: Task) -> Path:
    file = workspace.run.folder / "briefs" / f"{task.id}.md"
    if not file.exists():
        role = mode_of(state).roles[task.role]
        prompt = role.prompt(Call(workspace, state, task))
        tools = shell_help(workspace.repo.root, task.id, [tool.spec for tool in role.tools])
        text = f"{prompt.shared}\n\n{tools}\n\n{prompt.own}\n".encode()
        write_atomically(file, text)
        with workspace.run.edit() as now:
            now.tasks[task.id].agents += 1
            now.tasks[task.id].bytes_to_agent += len(text)
    return file
