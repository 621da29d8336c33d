"""Which Python functions a change touches. Comments, layout, docstrings and annotations do not count."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign


@dataclass(frozen=True)
class Watched:
    """A line of a changed function."""

    file: str
    function: str  # with its class: Cart.total
    line: int
    frame: str  # the innermost function that it runs in
    is_new: bool  # else it only shows that the function was entered


def parse(source: bytes) -> ast.Module:
    """Raises SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None


def members(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Functions and assignments outside any function, each with the classes around it."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, Definition | Assignment):
            yield prefix, node
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            yield from members(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)


def functions(module: ast.Module) -> list[tuple[str, Definition]]:
    return [(prefix + node.name, node) for prefix, node in members(module) if isinstance(node, Definition)]


def is_inert(node: object) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return (
        is_text or isinstance(node, ast.Global | ast.Nonlocal) or (isinstance(node, ast.AnnAssign) and not node.value)
    )


def essence(node: object, with_blocks: bool = True) -> object:
    """Equal for code that runs alike. Without blocks, a compound statement is only its header."""
    if isinstance(node, list):
        kept = (item for item in node if with_blocks or not isinstance(item, ast.stmt | ast.ExceptHandler))
        return tuple(essence(item, with_blocks) for item in kept if not is_inert(item))
    if isinstance(node, ast.AST):
        fields = (value for name, value in ast.iter_fields(node) if name not in ("annotation", "returns"))
        return (type(node).__name__, *(essence(value, with_blocks) for value in fields))
    return repr(node)


def names_in(node: ast.AST) -> set[str]:
    found = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in found}


def changed_constants(before: ast.Module, after: ast.Module) -> set[str]:
    old = {(prefix, essence(node)) for prefix, node in members(before) if isinstance(node, Assignment)}
    changed: set[str] = set()
    for prefix, node in members(after):
        if isinstance(node, Assignment) and node.value:  # noqa: SIM102
            if (prefix, essence(node)) not in old or changed & names_in(node.value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                changed.update(*map(names_in, targets))
    return changed


def changed_functions(before: ast.Module, after: ast.Module) -> list[tuple[str, Definition]]:
    """Those of `after` that are new or edited, or that use a constant which is."""
    old = {(name, essence(node)) for name, node in functions(before)}
    constants = changed_constants(before, after)
    return [(n, node) for n, node in functions(after) if (n, essence(node)) not in old or constants & names_in(node)]


def statements(node: ast.AST, frame: str) -> Iterator[tuple[ast.stmt, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not is_inert(child):
            yield child, frame
        if not isinstance(child, ast.expr):
            yield from statements(child, child.name if isinstance(child, Definition | ast.ClassDef) else frame)


def watched_lines(file: str, before: ast.Module, after: ast.Module) -> list[Watched]:
    constants = changed_constants(before, after)
    old = {(name, essence(each, False)) for name, node in functions(before) for each, _ in statements(node, "")}
    found = []
    for name, node in changed_functions(before, after):
        for number, (each, frame) in enumerate(statements(node, node.name)):
            header = [part for part in ast.iter_child_nodes(each) if isinstance(part, ast.expr)]
            is_new = (name, essence(each, False)) not in old or any(constants & names_in(part) for part in header)
            if is_new or number == 0:
                # The first line of `if (` runs no code.
                line = each.test.lineno if isinstance(each, ast.If | ast.While) else each.lineno
                found.append(Watched(file, name, line, frame, is_new))
    return found


def with_callers(module: ast.Module, changed: set[str]) -> list[str]:
    """The changed functions, and then those of the module that lead to one, matched by name."""
    uses = {name: names_in(node) for name, node in functions(module)}
    found = [name for name in uses if name in changed]
    for name in found:
        called = name.removesuffix(".__init__").rpartition(".")[2]
        found += [other for other in uses if called in uses[other] and other not in found]
    return found


def constants_in(module: ast.Module, names: set[str]) -> set[str | int]:
    """Values that these functions care about, which make good inputs."""
    nodes = (each for name, node in functions(module) if name in names for each in ast.walk(node))
    values = (each.value for each in nodes if isinstance(each, ast.Constant))
    texts = (value.decode("latin-1") if isinstance(value, bytes) else value for value in values)
    return {value for value in texts if type(value) is int or (isinstance(value, str) and 0 < len(value) <= 24)}
