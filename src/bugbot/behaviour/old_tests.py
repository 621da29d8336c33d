"""Base's own tests, where the change edits or deletes them."""

import ast
import re
from collections.abc import Collection

from bugbot.behaviour.changed import Definition, changed_functions, functions, parse
from bugbot.change.hunks import split_lines

IMPLICIT = re.compile(r"autouse|def (setup|teardown|pytest_|load_tests)", re.IGNORECASE)


def is_test(name: str) -> bool:
    return name.rpartition(".")[2].startswith("test")


def edited_tests(before: bytes, after: bytes) -> list[str]:
    """The tests of `before` that `after` does not have as they were."""
    return [name for name, _ in changed_functions(parse(after), parse(before)) if is_test(name)]


def only(source: bytes, wanted: Collection[str]) -> str:
    """The test file with no other tests, and without the functions and classes that these do not need."""
    module, lines = parse(source), split_lines(source)

    def span(node: Definition | ast.ClassDef) -> range:
        return range(min(each.lineno for each in [node, *node.decorator_list]) - 1, node.end_lineno or node.lineno)

    gone = {line for name, node in functions(module) if is_test(name) and name not in wanted for line in span(node)}
    spare = {}
    for node in module.body:
        if isinstance(node, Definition | ast.ClassDef) and node.name not in {name.split(".")[0] for name in wanted}:
            text = "\n".join(lines[line] for line in span(node))
            if isinstance(node, ast.ClassDef) or not IMPLICIT.search(text):
                spare[node.name] = set(span(node))
    while True:
        dropped = gone.union(*spare.values())
        words = set(re.findall(r"\w+", "\n".join(text for line, text in enumerate(lines) if line not in dropped)))
        if not words & spare.keys():
            break
        spare = {name: own for name, own in spare.items() if name not in words}
    # A class or an `if` may have held nothing but tests.
    blocks = (node for node in ast.walk(module) if isinstance(node, ast.stmt) and node.lineno - 1 not in dropped)
    bodies = (getattr(block, part, []) for block in blocks for part in ("body", "orelse"))
    emptied = [body[0] for body in bodies if body and all(each.lineno - 1 in dropped for each in body)]
    fillers = {first.lineno - 1: " " * first.col_offset + "pass" for first in emptied}
    kept = "\n".join(fillers.get(n, text) for n, text in enumerate(lines) if n not in dropped or n in fillers)
    return re.sub(r"\n{4,}(?=[ ]*(def|class|async def|@))", "\n\n\n", kept).rstrip() + "\n"
