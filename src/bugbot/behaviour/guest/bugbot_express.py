"""Writes values and calls as source text, using public names only. Like all of this folder, it runs on Python 3.8.

A name that has to be imported is one identifier: its dotted path, with DOT for each dot.
"""

from __future__ import annotations

import dataclasses
import enum
import inspect
import io
import os
import re
import sys
import weakref
from contextlib import suppress
from typing import Any

DOT = "\u1427"
TREE = os.environ.get("BUGBOT_TREE", "") + "/"
SCRATCH = os.environ["HOME"] + "/"
TEST_FILE = re.compile(r"(^|/)(tests?/|tests?(_\w*)?\.py|\w*_tests?\.py|conftest\.py)")
# No caller uses what these return.
COPYING = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__getnewargs__", "__deepcopy__")
UNCALLED = ("__new__", "__del__", "__hash__", "__post_init__", "__getattr__", "__init_subclass__")
MAX_ITEMS, MAX_DEPTH, MAX_TEXT, MAX_RECIPES = 30, 6, 2000, 20_000
recipes: dict[int, tuple[Any, dict[str, Any], Any]] = {}  # by id: the object, and the arguments and code that made it


class Inexpressible(Exception):
    pass


def is_project(file: str) -> bool:
    own = file[len(TREE) :]
    return file.startswith(TREE) and own[:1] != "." and "-packages/" not in own and not TEST_FILE.search(own)


def is_local(text: str) -> bool:
    """A proof that names the sandbox's folders would not hold anywhere else."""
    return SCRATCH[:-1] in text or TREE[:-1] in text


def name_of(value: Any, module: str = "", name: str = "") -> str:
    """The shortest public path to a class or function."""
    parts, name = (module or value.__module__).split("."), name or value.__name__
    for length in range(1, len(parts) + 1):
        owner = sys.modules.get(".".join(parts[:length]))
        if owner is None or vars(owner).get(name) is not value:
            continue
        path, file = [*parts[:length], name], getattr(owner, "__file__", None) or ""
        is_tests = file.startswith(TREE) and "-packages/" not in file and not is_project(file)
        if not is_tests and not any(part.startswith("_") for part in path):
            return name if path[0] == "builtins" else DOT.join(path)
    raise Inexpressible


def remember(frame: Any) -> None:
    """Note how an object is made, when the outermost `__init__` starts."""
    code, values = frame.f_code, dict(frame.f_locals)
    made = values.pop(code.co_varnames[0])
    if id(made) in recipes and recipes[id(made)][0]() is made:
        return
    if len(recipes) > MAX_RECIPES:
        for old in list(recipes)[: MAX_RECIPES // 2]:
            del recipes[old]
    try:
        handle: Any = weakref.ref(made)
    except TypeError:
        handle = lambda: made  # noqa: E731
    recipes[id(made)] = (handle, values, code)


def express(value: Any, depth: int = 0) -> str:
    kind: Any = type(value)

    def each(values: Any) -> list[str]:
        if len(values) > MAX_ITEMS or depth > MAX_DEPTH:
            raise Inexpressible
        return [express(item, depth + 1) for item in values]

    if value is None or kind in (bool, int, range) or (kind in (str, bytes) and len(value) <= MAX_TEXT):
        return repr(value)
    if kind is float:
        return repr(value) if value - value == 0 else f"float('{value}')"
    if kind is list:
        return f"[{', '.join(each(value))}]"
    if kind is tuple:
        return f"({''.join(item + ', ' for item in each(value))})"
    if kind in (set, frozenset):
        return f"{kind.__name__}([{', '.join(sorted(each(value)))}])"
    if kind is dict:
        return "{" + ", ".join(map("{}: {}".format, each(value), each(value.values()))) + "}"
    if isinstance(value, enum.Enum) and value.name in kind.__members__:
        return f"{name_of(kind)}.{value.name}"
    if inspect.isclass(value) or inspect.isfunction(value) or inspect.isbuiltin(value):
        return name_of(value)
    if id(value) in recipes and recipes[id(value)][0]() is value and depth <= MAX_DEPTH:
        _, values, code = recipes[id(value)]
        return f"{name_of(kind)}({arguments(kind.__init__, code, values, 1, depth + 1)})"
    if dataclasses.is_dataclass(kind) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind) if field.init]
        return f"{name_of(kind)}({', '.join(map('{}={}'.format, names, each([getattr(value, n) for n in names])))})"
    if kind in (io.BytesIO, io.StringIO):
        return f"io{DOT}{kind.__name__}({express(value.getvalue())})"
    if kind is re.Pattern:
        return f"re{DOT}compile({express(value.pattern)}, {int(value.flags)})"
    if kind.__module__ == "datetime":
        return re.sub(r"\b(datetime|zoneinfo)\.(?=\w+[(.])", rf"\1{DOT}", repr(value))
    if kind.__module__.partition(".")[0] in ("decimal", "fractions", "pathlib", "uuid", "ipaddress"):
        return f"{name_of(kind)}({str(value)!r})"
    raise Inexpressible


def arguments(function: Any, code: Any, values: dict[str, Any], skip: int, depth: int = 0) -> str:
    """Optional arguments are named, and left out where they are the default or cannot be written."""
    function = inspect.unwrap(function)
    if function.__code__ is not code:
        raise Inexpressible
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    has_rest = any(each.kind is each.VAR_POSITIONAL and values[each.name] for each in parameters)
    written = []
    for each in parameters:
        value = values[each.name]
        if each.kind is each.VAR_POSITIONAL:
            written += [express(item, depth) for item in value]
        elif each.kind is each.VAR_KEYWORD:
            written += [f"{key}={express(item, depth)}" for key, item in value.items()]
        elif each.kind is not each.KEYWORD_ONLY and (
            each.default is each.empty or has_rest or each.kind is each.POSITIONAL_ONLY
        ):
            written.append(express(value, depth))
        elif each.default is each.empty:
            written.append(f"{each.name}={express(value, depth)}")
        elif value is not each.default:
            with suppress(Inexpressible):
                written.append(f"{each.name}={express(value, depth)}")
    return ", ".join(written)


def is_private(name: str) -> bool:
    return (name.startswith("_") and not name.endswith("__")) or name in COPYING + UNCALLED


def call_of(frame: Any) -> tuple[str, Any]:
    """The call that a frame is running, and the function or class that takes its arguments."""
    code, values, scope = frame.f_code, dict(frame.f_locals), frame.f_globals
    name = code.co_name
    if name in COPYING:
        return f"copy{DOT}deepcopy({express(values[code.co_varnames[0]])})", None
    if is_private(name):
        raise Inexpressible
    function: Any = scope.get(name)
    if getattr(inspect.unwrap(function), "__code__", None) is code:
        return f"{name_of(function, scope['__name__'], name)}({arguments(function, code, values, 0)})", function
    for owner in [value for value in scope.values() if inspect.isclass(value)]:
        member = vars(owner).get(name)
        if isinstance(member, staticmethod) and member.__func__.__code__ is code:
            return f"{name_of(owner)}.{name}({arguments(member.__func__, code, values, 0)})", member.__func__
    receiver = values[code.co_varnames[0]]
    if name == "__init__":
        return express(receiver), type(receiver)
    member = inspect.getattr_static(receiver, name)
    if hasattr(member, "fget") or hasattr(member, "attrname"):
        return f"{express(receiver)}.{name}", None
    function = getattr(member, "__func__", member)
    return f"{express(receiver)}.{name}({arguments(function, code, values, 1)})", function


def parameters_of(function: Any) -> list[dict[str, Any]]:
    found = []
    for each in inspect.signature(function).parameters.values():
        if (
            each.name in ("self", "cls")
            or is_private(each.name)
            or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ):
            continue
        hint = each.annotation
        row = {
            "name": each.name,
            "required": each.default is each.empty,
            "positional": each.kind is not each.KEYWORD_ONLY,
            "hint": "" if hint is each.empty else hint if isinstance(hint, str) else inspect.formatannotation(hint),
        }
        with suppress(Inexpressible):
            row["default"] = "" if row["required"] else express(each.default)
        found.append(row)
    return found
