"""What a model imports, as `bugbot_model`. This package runs in the sandbox and imports nothing of bugbot's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

__all__ = ["endpoint", "event", "invariant", "reading", "refuse", "require"]
Function = Callable[..., Any]


@dataclass
class Handler:
    function: Function
    pools: dict[str, Any]  # per argument, the values that the search tries: a list, or a function of the state
    is_event: bool


@dataclass
class Ledger:
    """What the running call has asked."""

    readings: dict[str, int] = field(default_factory=dict)
    allowed: set[str] = field(default_factory=set)
    consulted: set[str] = field(default_factory=set)


class Refused(BaseException):  # so that a handler's `except Exception` cannot swallow it
    def __init__(self, status: int, rule: str) -> None:
        self.status, self.rule = status, rule


HANDLERS: dict[str, Handler] = {}
CHECKS: dict[str, Function] = {}
LEDGER = Ledger()


def _register(table: dict[str, Any], name: str, wrap: Function) -> Function:
    def decorate(function: Function) -> Function:
        if name in table:
            raise ValueError(f"{name!r} is defined twice")
        table[name] = wrap(function)
        return function

    return decorate


def endpoint(name: str, /, **pools: Any) -> Function:
    return _register(HANDLERS, name, lambda function: Handler(function, pools, is_event=False))


def event(name: str, /, **pools: Any) -> Function:
    """Something that happens outside the API."""
    return _register(HANDLERS, name, lambda function: Handler(function, pools, is_event=True))


def invariant(name: str) -> Function:
    return _register(CHECKS, name, lambda function: function)


def require(rule: str, condition: object, status: int) -> None:
    if not condition:
        raise Refused(status, rule)
    LEDGER.allowed.add(rule)


def refuse(status: int) -> NoReturn:
    """A refusal that no rule of the summary stands for."""
    raise Refused(status, "")


def reading(unknown: str) -> int:
    LEDGER.consulted.add(unknown)
    return LEDGER.readings.get(unknown, 0)
