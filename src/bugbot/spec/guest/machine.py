"""Running calls on a model, and checking every invariant after each."""

import inspect
import json
import pickle
import re
import traceback
from types import ModuleType, SimpleNamespace
from typing import Any

from . import CHECKS, HANDLERS, LEDGER, Refused

Json = dict[str, Any]
MODEL_FILE = "model.py"
TRANSITIONS = "transitions"  # the invariant that every model has: a resource changes state only as the spec allows
REFERENCE = re.compile(r"\$([A-Za-z_]\w*)((?:\.[\w-]+)*)")


class BadStep(Exception):
    """The sequence is at fault, not the model."""


def copy(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))


def as_json(value: Any) -> Any:
    return json.loads(
        json.dumps(value, allow_nan=False, default=lambda odd: sorted(odd) if isinstance(odd, set) else str(odd))
    )


def describe(error: BaseException) -> str:
    if isinstance(error, BadStep):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(MODEL_FILE)]
    place = f" at line {frames[-1].lineno}, `{frames[-1].line}`" if frames else ""
    return f"the model raised {type(error).__name__}{place}: {error}"[:600]


def resolve(value: Any, saved: Json) -> Any:
    """Replace each "$name.field" by that part of the answer that was saved as `name`. "$$" starts a literal "$"."""
    if isinstance(value, dict):
        return {key: resolve(item, saved) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item, saved) for item in value]
    if not isinstance(value, str):
        return value
    if not (match := REFERENCE.fullmatch(value)):
        return value[1:] if value.startswith("$$") else value
    try:
        found = saved[match[1]]
        for key in match[2].split(".")[1:]:
            found = found[int(key) if isinstance(found, list) else key]
    except (LookupError, TypeError, ValueError):
        raise BadStep(f"{value} is in no saved answer; was the step that saves it refused?") from None
    return copy(found)


def escape(value: Any) -> Any:
    """What `resolve` turns into `value`."""
    if isinstance(value, dict):
        return {key: escape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape(item) for item in value]
    return f"${value}" if isinstance(value, str) and value.startswith("$") else value


class Machine:
    def __init__(self, model: ModuleType, transitions: list[list[str]]) -> None:
        self.model = model
        self.transitions = transitions  # the allowed ones: resource, from, to

    def states(self, state: Any) -> dict[tuple[str, str], str]:
        listed = self.model.states(state)
        return {(kind, str(name)): str(now) for kind, things in listed.items() for name, now in things.items()}

    def call(self, state: Any, name: str, by: Any, args: Json, sabotage: str = "") -> Json:
        """Change `state` by one call, and say what came of it."""
        if name not in HANDLERS:
            raise BadStep(f"there is no call {name!r}; the model has {', '.join(HANDLERS)}")
        function = HANDLERS[name].function
        try:
            inspect.signature(function).bind(state, by, **args)
        except TypeError as error:
            raise BadStep(f"{name}{inspect.signature(function)}: {error}") from None
        before, refused_by = copy(state), ""
        LEDGER.allowed = set()
        try:
            status, body = function(state, by, **copy(args))
        except Refused as refusal:
            status, body, refused_by = refusal.status, None, refusal.rule
        allowed = sorted(LEDGER.allowed)
        step = SimpleNamespace(
            before=before, after=state, call=name, by=by, args=args, status=int(status), body=as_json(body)
        )
        if sabotage:
            exec(sabotage, {"step": step})
        old, new = self.states(before), self.states(step.after)
        moves = [[key[0], old[key], now] for key, now in new.items() if old.get(key, now) != now]
        done = {"call": name, "by": by, "args": args, "status": step.status, "body": step.body, "moves": moves}
        return done | {"allowed": allowed, "refused_by": refused_by, "broken": self.broken(step, moves)}

    def broken(self, step: SimpleNamespace, moves: list[list[str]]) -> dict[str, str]:
        found = {}
        if unlisted := [move for move in moves if move not in self.transitions]:
            found[TRANSITIONS] = "{} went from {} to {}, which the spec does not list".format(*unlisted[0])
        for name, check in CHECKS.items():
            try:
                check(step)
            except AssertionError as error:
                found[name] = str(error)[:300] or "its check failed"
        return found

    def run(self, steps: list[Json], readings: dict[str, int], sabotage: str = "") -> Json:
        """A trace from the start state. `sabotage` is code that falsifies the last step before it is checked."""
        LEDGER.readings, LEDGER.consulted = readings, set()
        done: list[Json] = []
        saved: Json = {}
        error = ""
        try:
            state = copy(self.model.start())
            for number, step in enumerate(steps, 1):
                by, args = resolve(step.get("by"), saved), resolve(step.get("args", {}), saved)
                done.append(self.call(state, step["call"], by, args, sabotage if number == len(steps) else ""))
                saved[step.get("save", "")] = done[-1]["body"]
        except (Exception, Refused) as raised:
            error = f"step {len(done) + 1}: {describe(raised)}"
        return {"steps": done, "error": error, "readings": readings, "consulted": sorted(LEDGER.consulted)}
