"""Differences as test files, and running them all at once as the project's runner would."""

import ast
import re
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bugbot.behaviour.calls import DOT, as_source, callee_of, expression, readable, unwrap
from bugbot.behaviour.comparing import Difference
from bugbot.behaviour.sides import Sides
from bugbot.toolchains.outcomes import TestRun


@dataclass
class Exhibit:
    """A finding to be."""

    file: str
    line: int
    title: str
    input: str
    detail: str
    path: str
    source: str
    output: str = ""  # on head


def statements_for(difference: Difference) -> tuple[list[str], str]:
    """What has to run first, and the expression whose value differs."""
    call, view = unwrap(difference.call)[0], expression(difference.view)
    if not re.search(r"(?<![\w.])subject\b", difference.view):

        class Fill(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return call if node.id == "_" else node

        return [], ast.unparse(Fill().visit(view))
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    made, call.func.value = ast.unparse(call.func.value), ast.Name("subject")
    return [f"subject = {made}", ast.unparse(call)], difference.view


def expectation(difference: Difference) -> str:
    literal = difference.base.literal
    if not literal:
        return "result is not None"
    if difference.head.raised and literal != "None":  # the fault is the exception, and a fix may choose a better value
        return f"isinstance(result, {type(ast.literal_eval(literal)).__name__})"
    return f"result {'is' if literal in ('None', 'True', 'False') else '=='} {literal}"


def test_source(difference: Difference, runner: str) -> str:
    steps, value = statements_for(difference)
    base = difference.base
    if base.raised:
        raises = f"pytest{DOT}raises" if runner == "pytest" else f"unittest{DOT}TestCase().assertRaises"
        check = [f"with {raises}({base.raised[0]}):\n    {value}"]
    else:
        check = [f"result = {value}", f"assert {expectation(difference)}" + ", repr(result)" * (runner != "pytest")]
    steps += check
    if variables := unwrap(difference.call)[1]:
        inner = textwrap.indent("\n".join(steps), "    ")
        steps = [f"with unittest{DOT}mock{DOT}patch.dict(os{DOT}environ, {variables!r}):\n{inner}"]
    imports, body = as_source(steps)
    indented = "".join(f"    {line}\n" for statement in body for line in statement.split("\n"))
    name = callee_of(unwrap(difference.call)[0]).strip("_").lower()
    return "\n".join(imports) + f"\n\n\ndef test_{name}_behaves_as_before():\n{indented}"


def shown(difference: Difference) -> str:
    steps, value = statements_for(difference)
    settings = [f"{name}={text!r} " for name, text in unwrap(difference.call)[1].items()]
    return "".join(settings) + readable("; ".join([*steps, value])).replace("\n", "; ")


def proved(sides: Sides, exhibits: Sequence[Exhibit], seconds: float) -> list[Exhibit]:
    """Those whose test passes on base and fails on head."""
    if not exhibits:
        return []
    files = {exhibit.path: exhibit.source for exhibit in exhibits}
    with ThreadPoolExecutor(2) as pool:
        base, head = pool.map(lambda tree: sides.run_tests(tree, files, seconds), (sides.base, sides.head))
    passing = {outcome.file for outcome in base.having("passed")} - failures(base).keys()
    for exhibit in exhibits:
        exhibit.output = failures(head).get(exhibit.path, "")
    return [exhibit for exhibit in exhibits if exhibit.path in passing and exhibit.output]


def failures(run: TestRun) -> dict[str, str]:
    return {outcome.file: outcome.output or "failed" for outcome in reversed(run.having("failed"))}
