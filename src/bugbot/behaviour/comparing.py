"""What a call gave on one side, and whether base and head differ in a way that a caller could rely on."""

import ast
import math
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct

from bugbot.behaviour.calls import DOT

# On base these mean that the input was never supported. On head they mean a crash, as opposed to a refusal.
ACCIDENTS = (
    *("TypeError", "AttributeError", "NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError"),
    *("AssertionError", "IndexError", "ZeroDivisionError", "OverflowError", "StopIteration", "NotImplementedError"),
)
# The likeliest to be a bug first.
Kind = Literal["crashes", "returns another value", "raises", "no longer raises", "raises another error"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Seen(Struct, frozen=True):
    """A literal, an exception with its base classes, or else some object."""

    literal: str = ""
    raised: tuple[str, ...] = ()
    message: str = ""

    def __str__(self) -> str:
        if self.raised:
            return f"{self.raised[0].rpartition(DOT)[2]}({self.message!r})"
        return self.literal or "a value"


class Outcome(Struct):
    index: int
    views: dict[str, Seen] = {}  # by an expression in `_`, the result, or in `subject`, the object that was called
    abandoned: str = ""
    lines: tuple[int, ...] = ()  # the watched lines that ran, by number
    variables: tuple[str, ...] = ()  # those of the environment that it read


@dataclass(frozen=True)
class Difference:
    call: str
    kind: Kind
    view: str
    base: Seen
    head: Seen
    lines: tuple[int, ...]


def compare(call: str, base: Outcome, head: Outcome) -> Difference | None:
    found = [
        Difference(call, kind, view, before, head.views[view], head.lines)
        for view, before in base.views.items()
        if view in head.views and (kind := kind_of(before, head.views[view]))
    ]
    # A changed `repr` is the least telling symptom.
    return min(found, key=lambda each: ("repr(" in each.view, KINDS.index(each.kind)), default=None)


def kind_of(base: Seen, head: Seen) -> Kind | None:
    if base.raised:
        if base.raised[0] in ACCIDENTS or base.raised[0] in head.raised:
            return None
        if not head.raised:
            return "no longer raises"
        return "crashes" if head.raised[0] in ACCIDENTS else "raises another error"
    if head.raised:
        return "crashes" if head.raised[0] in ACCIDENTS else "raises"
    if base.literal == head.literal:
        return None
    if not (base.literal and head.literal):
        return "returns another value" if "None" in (base.literal, head.literal) else None
    try:
        return (
            None if alike(ast.literal_eval(base.literal), ast.literal_eval(head.literal)) else "returns another value"
        )
    except (SyntaxError, ValueError, TypeError):
        return None


def alike(one: object, other: object) -> bool:
    """Equal, but for the rounding of floats."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(alike(value, other[key]) for key, value in one.items())
    if isinstance(one, list | tuple) and isinstance(other, list | tuple) and type(one) is type(other):
        return len(one) == len(other) and all(map(alike, one, other))
    return one == other
