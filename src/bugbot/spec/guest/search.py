"""Hypothesis's stateful search for sequences that break an invariant or crash the model."""

import time
from collections import Counter
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from . import HANDLERS, LEDGER, Refused
from .attacks import shortest
from .machine import Json, Machine, as_json, copy, describe, escape

STEPS = 25
SHRINK_SECONDS = 2
MAX_PER_INVARIANT = 3
MAX_CRASHES = 5


class Broken(Exception):
    """The failure that Hypothesis shrinks."""


class Enough(BaseException):
    """Ends a run of Hypothesis at once."""


class Search:
    """Each failure is shrunk and noted. The search then starts again, and steps around the failures that it knows."""

    def __init__(self, machine: Machine, order: Json) -> None:
        self.machine, self.order = machine, order
        self.known = [tuple(pair) for pair in order["known"]]  # an invariant, and the call that breaks it
        self.deadline = time.monotonic() + order["seconds"]
        self.counts: Counter[str] = Counter()
        self.accepted: set[str] = set()
        self.crashes: dict[str, list[Json]] = {}
        self.target: tuple[str, str] | None = None  # the failure being shrunk
        self.best: list[Json] = []
        self.stop_at = self.deadline

    def run(self) -> Json:
        found: list[Json] = []
        while time.monotonic() < self.deadline and (target := self.next_failure()):
            self.known.append(target)
            attack = {"invariant": target[0], "steps": self.best}
            found.append({"invariant": target[0], "demonstration": shortest(self.machine, attack)})
        crashes = [{"error": error, "steps": steps} for error, steps in self.crashes.items()]
        outcome = {"found": found, "crashes": crashes[:MAX_CRASHES], "accepted": sorted(self.accepted)}
        return outcome | dict(self.counts) | {"out_of_time": time.monotonic() >= self.deadline}

    def next_failure(self) -> tuple[str, str] | None:
        self.target, self.best, self.stop_at = None, [], self.deadline
        effort = settings(
            max_examples=self.order["sequences"],
            stateful_step_count=STEPS,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate, Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        walk = seed(self.order["seed"] + len(self.known))(self.state_machine())
        try:
            run_state_machine_as_test(walk, settings=effort)
        except (Broken, Enough):
            pass
        except Flaky:  # to Hypothesis, a sequence that `Enough` cuts short is one that does not repeat
            if time.monotonic() < self.stop_at:
                raise
        return self.target

    def state_machine(self) -> Any:
        """One rule for each handler."""

        def begin(walk: Any) -> None:
            RuleBasedStateMachine.__init__(walk)
            LEDGER.readings = {}
            walk.world, walk.sequence = copy(self.machine.model.start()), []
            self.counts["sequences"] += 1

        def rule_for(name: str) -> Any:
            def act(walk: Any, picks: tuple[int, ...]) -> None:
                self.step(walk, name, picks)

            act.__name__ = f"call_{list(HANDLERS).index(name)}"
            return rule(picks=st.tuples(*[st.integers(0, 63)] * (len(HANDLERS[name].pools) + 1)))(act)

        rules = {f"call_{number}": rule_for(name) for number, name in enumerate(HANDLERS)}
        return type("Walk", (RuleBasedStateMachine,), {"__init__": begin, **rules})

    def step(self, walk: Any, name: str, picks: tuple[int, ...]) -> None:
        """Most calls are refused, so callers take turns until one gets through."""
        if time.monotonic() > self.stop_at:
            raise Enough
        step: Json = {"call": name}
        try:
            for by, args in self.candidates(walk.world, name, picks):
                step = {"call": name, "by": escape(by), "args": escape(args)}
                world = copy(walk.world)
                done = self.machine.call(world, name, by, args)
                self.counts["calls"] += 1
                if done["broken"]:
                    self.fail([*walk.sequence, step], list(done["broken"]))
                    continue  # known already: what follows from a broken state is no news
                if world != walk.world:
                    walk.world = world
                    walk.sequence.append(step)
                if done["status"] < 400:
                    self.accepted.add(name)
                    return
        except Broken:
            raise
        except (Exception, Refused) as error:
            self.crashes.setdefault(f"{name}: {describe(error)}", [*walk.sequence, step])

    def candidates(self, world: Any, name: str, picks: tuple[int, ...]) -> list[tuple[Any, Json]]:
        args = {}
        for (key, pool), pick in zip(HANDLERS[name].pools.items(), picks[1:], strict=True):
            values = list(pool(world) if callable(pool) else pool)
            if not values:
                return []
            args[key] = as_json(values[pick % len(values)])
        callers = list(self.machine.model.callers(world)) or [None]
        first = picks[0] % len(callers)
        return [(by, args) for by in callers[first:] + callers[:first]]

    def fail(self, steps: list[Json], invariants: list[str]) -> None:
        if not self.order["report"]:
            return
        for signature in ((invariant, steps[-1]["call"]) for invariant in invariants):
            room = sum(known[0] == signature[0] for known in self.known) < MAX_PER_INVARIANT
            if self.target is None and room and signature not in self.known:
                self.target, self.best, self.stop_at = signature, steps, time.monotonic() + SHRINK_SECONDS
            if self.target == signature:
                self.best = min(self.best, steps, key=len)
                raise Broken
