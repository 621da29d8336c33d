"""Functions and calls in source code, through ast-grep."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bugbot.text import decode

if TYPE_CHECKING:
    from ast_grep_py import SgNode


@dataclass(frozen=True)
class Grammar:
    language: str
    functions: tuple[str, ...]
    call: str = "call_expression"
    callee: str = "function"


SCRIPT_FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "arrow_function",
    "function_expression",
)
GRAMMARS = {
    suffix: grammar
    for suffixes, grammar in {
        ".py .pyi": Grammar("python", ("function_definition",), "call"),
        ".js .jsx .mjs .cjs": Grammar("javascript", SCRIPT_FUNCTIONS),
        ".ts .mts .cts": Grammar("typescript", SCRIPT_FUNCTIONS),
        ".tsx": Grammar("tsx", SCRIPT_FUNCTIONS),
        ".go": Grammar("go", ("function_declaration", "method_declaration")),
        ".rs": Grammar("rust", ("function_item",)),
        ".java": Grammar("java", ("method_declaration", "constructor_declaration"), "method_invocation", "name"),
        ".rb": Grammar("ruby", ("method", "singleton_method"), "call", "method"),
    }.items()
    for suffix in suffixes.split()
}
CLASSES = ("class_definition", "class_declaration", "class")


@dataclass(frozen=True)
class Function:
    name: str  # with its class: Cart.total
    lines: range  # zero-based


def grammar_of(path: str) -> Grammar | None:
    return GRAMMARS.get(PurePosixPath(path).suffix)


def parse(grammar: Grammar, source: bytes) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(decode(source), grammar.language).root()


@lru_cache(maxsize=256)
def functions_in(path: str, source: bytes) -> list[Function]:
    """The named functions of a file, outer ones before those inside them."""
    grammar = grammar_of(path)
    if grammar is None:
        return []
    nodes = parse(grammar, source).find_all(any=[{"kind": kind} for kind in grammar.functions])
    return [
        Function(name, range(node.range().start.line, node.range().end.line + 1))
        for node in nodes
        if (name := qualified_name(node))
    ]


def qualified_name(node: "SgNode") -> str:
    parent = node.parent()
    name = node.field("name") or (parent and (parent.field("name") or parent.field("key") or parent.field("left")))
    if not name:
        return ""
    owners = [owner.text() for above in node.ancestors() if above.kind() in CLASSES and (owner := above.field("name"))]
    return ".".join([*reversed(owners), name.text()])


def function_at(path: str, source: bytes, index: int) -> Function | None:
    """The innermost named function around a zero-based line."""
    return next((function for function in reversed(functions_in(path, source)) if index in function.lines), None)


def calls_in(path: str, source: bytes, names: set[str]) -> list[tuple[str, int]]:
    """Each call of one of `names`, with its zero-based line. Matching is by name, not by type."""
    grammar = grammar_of(path)
    if grammar is None:
        return []
    callees = (call.field(grammar.callee) for call in parse(grammar, source).find_all(kind=grammar.call))
    calls = (
        (callee.text().replace("::", ".").rpartition(".")[2], callee.range().end.line) for callee in callees if callee
    )
    return [(name, line) for name, line in calls if name in names]
