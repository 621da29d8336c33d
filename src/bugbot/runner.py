"""The loop: load the state, plan, start a fresh agent for each task, repeat. It can be killed at any moment."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from bugbot.agents import Agents
from bugbot.mode import mode_of
from bugbot.process import stop_all
from bugbot.state.model import State
from bugbot.workspace import Workspace

TICK = 0.25
Watcher = Callable[[State, Collection[str], Collection[str]], None]  # the state, running task ids, running chores


class Runner:
    def __init__(self, workspace: Workspace, watch: Watcher) -> None:
        self.workspace = workspace
        self.watch = watch
        state = workspace.run.load()
        self.mode, self.config = mode_of(state), state.config
        self.agents = Agents(workspace, self.config)
        self.started = time.monotonic()
        self.cost_before = state.cost
        self.tasks: dict[str, Future[None]] = {}
        self.chores: dict[str, Future[None]] = {}
        self.chores_started: set[tuple[str, str]] = set()
        self.stopped = ""

    def run(self) -> None:
        """Returns when nothing is left that this process can do."""
        with ThreadPoolExecutor(self.config.jobs + 8) as pool:
            try:
                while self.step(pool):
                    wait(self.running, TICK, FIRST_COMPLETED)
            except KeyboardInterrupt:
                self.stopped = "it was interrupted"
                raise
            finally:
                self.wind_down()
                with self.workspace.run.edit() as state:
                    state.stopped = self.stopped
                    state.paused = self.config.agent == "host" and bool(state.tasks_with("waiting"))
                    state.seconds += time.monotonic() - self.started

    @property
    def running(self) -> list[Future[None]]:
        return [*self.tasks.values(), *self.chores.values()]

    def step(self, pool: ThreadPoolExecutor) -> bool:
        for running in (self.tasks, self.chores):
            for name in [name for name, future in running.items() if future.done()]:
                running.pop(name).result()
        with self.workspace.run.edit() as state:
            self.mode.settle(state)
            state.tasks |= {task.id: task for task in self.mode.plan(state)}
        self.stopped = self.stopped or self.agents.halt or self.cap_reached(state)
        for chore in self.mode.chores(state):
            if (
                chore.name not in self.chores
                and (chore.name, chore.key) not in self.chores_started
                and not self.out_of_time
            ):
                self.chores_started.add((chore.name, chore.key))
                self.chores[chore.name] = pool.submit(chore.run, self.workspace)
        if not self.stopped and self.config.agent not in ("host", "none"):
            waiting = [task.id for task in state.tasks_with("waiting") if task.id not in self.tasks]
            for task_id in waiting[: max(self.config.jobs - len(self.tasks), 0)]:
                self.tasks[task_id] = pool.submit(self.agents.work_on, task_id, self.budget(state))
        self.agents.stop_finished(state, everything=self.out_of_time)
        self.watch(state, self.tasks, self.chores)
        return bool(self.tasks or (self.chores and not self.out_of_time))

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() - self.started > self.config.max_minutes * 60

    def budget(self, state: State) -> float:
        return self.config.max_cost - (state.cost - self.cost_before)

    def cap_reached(self, state: State) -> str:
        if not (state.tasks_with("waiting") or self.mode.chores(state)):
            return ""
        if self.out_of_time:
            return f"the cap of {self.config.max_minutes:g} minutes was reached (--max-minutes)"
        if self.budget(state) <= 0:
            return f"the cap of ${self.config.max_cost:g} was reached (--max-cost)"
        return ""

    def wind_down(self) -> None:
        """End what still runs. Its results would be those of a kill, so they are not saved."""
        self.workspace.run.frozen = True
        while not all(future.done() for future in self.running):
            self.agents.stop_finished(None, everything=True)
            stop_all()
            wait(self.running, TICK)
        self.workspace.run.frozen = False
        self.agents.close()
