"""A call is one Python expression. A name that has to be imported is its dotted path, with DOT for each dot.

`environ(CALL, NAME='value')` stands for CALL with that environment variable set.
"""

import ast
from collections.abc import Iterable

from msgspec import Struct

DOT = "\u1427"  # a letter, to Python; guest/bugbot_express.py has the same


class Parameter(Struct):
    name: str
    required: bool
    positional: bool
    hint: str
    default: str = ""


class Signature(Struct):
    name: str
    parameters: list[Parameter]


class Entry(Struct):
    """A public function, or a class and one of its members."""

    callee: str
    signature: Signature
    member: str = ""
    on_class: bool = False
    method: Signature | None = None  # None for a property


def expression(call: str) -> ast.expr:
    return ast.parse(call, mode="eval").body


def unwrap(call: str) -> tuple[ast.expr, dict[str, str]]:
    """The call itself, and its environment variables."""
    node = expression(call)
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "environ":
        return node.args[0], {each.arg or "": ast.literal_eval(each.value) for each in node.keywords}
    return node, {}


def wrap(node: ast.expr, variables: dict[str, str]) -> str:
    settings = "".join(f", {name}={value!r}" for name, value in sorted(variables.items()))
    return f"environ({ast.unparse(node)}{settings})" if variables else ast.unparse(node)


def is_call(text: str) -> bool:
    try:
        return isinstance(expression(text), ast.Call | ast.Attribute)
    except (SyntaxError, ValueError, RecursionError):
        return False


def callee_of(node: ast.expr) -> str:
    """The bare name of the function, method or property."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "").rpartition(DOT)[2]


def as_source(lines: Iterable[str]) -> tuple[list[str], list[str]]:
    """The imports that these statements need, and the statements with ordinary names."""
    trees = [ast.parse(line) for line in lines]
    taken: dict[str, str] = {}
    imports = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Name) and DOT in node.id:
            module, _, name = node.id.replace(DOT, ".").rpartition(".")
            # A test runner would collect an imported name that looks like a test.
            is_free = taken.setdefault(name, module) == module and not name.lower().startswith(("test", "subject"))
            node.id = name if is_free else f"{module.replace('.', '_')}_{name}"
            imports.add(f"from {module} import {name}" + ("" if is_free else f" as {node.id}"))
    return sorted(imports), [ast.unparse(tree) for tree in trees]


def readable(call: str) -> str:
    return as_source([call])[1][0]
