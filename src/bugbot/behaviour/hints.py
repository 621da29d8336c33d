"""Values for a type hint, from Hypothesis. The hint is read as syntax, and never evaluated."""

import ast
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugbot.behaviour.calls import callee_of, expression

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

EXAMPLES = 25
LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")
MAPPINGS = ("dict", "mapping", "mutablemapping")


@cache
def values_for(hint: str, cache_folder: Path) -> list[str]:
    """As source text. Empty for a type that is not made of the built-in ones."""
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis.configuration import set_hypothesis_home_dir

    set_hypothesis_home_dir(cache_folder)  # or it would write into the user's folder
    strategy = strategy_for(ast.Constant(hint))
    found: list[str] = []

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(value: object) -> None:
        found.append(repr(value))

    if not strategy.is_empty:
        collect()
    return list(dict.fromkeys(found))


def strategy_for(hint: ast.expr) -> "SearchStrategy[Any]":
    from hypothesis import strategies as st

    match hint:
        case ast.Constant(value=None):
            return st.none()
        case ast.Constant(value=str(text)):
            try:
                return strategy_for(expression(text))
            except (SyntaxError, ValueError):
                return st.nothing()
        case ast.BinOp(left=left, right=right):
            return strategy_for(left) | strategy_for(right)
        case ast.Subscript(value=outer, slice=inner):
            return generic(callee_of(outer).lower(), inner.elts if isinstance(inner, ast.Tuple) else [inner])
    simple: dict[str, SearchStrategy[Any]] = {
        "bool": st.booleans(),
        "int": st.integers(-1000, 100_000),
        "float": st.floats(-1e9, 1e9, allow_subnormal=False),
        "str": st.text(st.characters(codec="ascii"), max_size=12) | st.text(max_size=6),
        "bytes": st.binary(max_size=12),
    }
    return simple.get(callee_of(hint), st.nothing())


def generic(name: str, parts: Sequence[ast.expr]) -> "SearchStrategy[Any]":
    from hypothesis import strategies as st

    if name == "literal":
        return st.one_of([st.just(part.value) for part in parts if isinstance(part, ast.Constant)])
    inner = [strategy_for(part) for part in parts] or [st.nothing()]
    if name in ("union", "optional"):
        return st.one_of([*inner, st.none()] if name == "optional" else inner)
    if name == "annotated":
        return inner[0]
    items = st.just([]) if inner[0].is_empty else st.lists(inner[0], max_size=4)
    if name == "tuple":
        return items.map(tuple) if parts and ast.unparse(parts[-1]) == "..." else st.tuples(*inner)
    if name in MAPPINGS and len(inner) == 2:
        pairs = st.tuples(inner[0].filter(lambda key: isinstance(key, str | int | bytes)), inner[1])
        return st.just({}) if pairs.is_empty else st.lists(pairs, max_size=3).map(dict)
    return items if name in LISTS else st.nothing()
