"""Coverage for JavaScript and TypeScript. Marks go into the source itself, so any runner or transpiler will do."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode, SgRoot

from bugbot.probe.records import Coverage

MARK = "globalThis.process.bugbotMark"
BLOCKS = ("program", "statement_block", "switch_case", "switch_default")
STATEMENTS = (
    *("lexical_declaration", "variable_declaration", "expression_statement", "return_statement", "throw_statement"),
    *("if_statement", "switch_statement", "try_statement", "break_statement", "continue_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement"),
)


@dataclass(frozen=True)
class Point:
    line: int
    condition: str = ""  # its text; empty for a statement


def instrument(path: str, source: str) -> tuple[str, list[Point]]:
    typed = path.endswith((".ts", ".mts", ".cts", ".tsx"))
    root = SgRoot(source, "tsx" if path.endswith(".tsx") else "typescript" if typed else "javascript").root()
    points: list[Point] = []
    insertions: list[tuple[int, int, str]] = []  # at one place, what closes comes before what opens
    for node, role in places(root):
        span, number = node.range(), len(points)
        points.append(Point(span.start.line + 1, " ".join(node.text().split())[:60] if role == "condition" else ""))
        before, after = {
            "statement": (f";{MARK}({number});", ""),
            "body": (f"({MARK}({number}), ", ")"),
            "condition": (f"{MARK}({number}, (", "))"),
        }[role]
        insertions += [(span.start.index, number + 1, before), (span.end.index, -number, after)]
    pieces, done = [], 0
    for index, _, text in sorted(insertions):
        pieces += [source[done:index], text]
        done = index
    unchecked = "// @ts-nocheck\n" if typed and not source.startswith("#!") else ""
    return "".join([unchecked, *pieces, source[done:]]), points


def places(root: SgNode) -> Iterator[tuple[SgNode, str]]:
    """The nodes to mark, each before those inside it."""
    waiting = [(root, "")]
    while waiting:
        node, role = waiting.pop()
        if role:
            yield node, role
        waiting += [(child, role_of(child, node)) for child in reversed(node.children())]


def role_of(node: SgNode, parent: SgNode) -> str:
    def is_field(name: str, owner: SgNode | None = parent, child: SgNode = node) -> bool:
        found = owner.field(name) if owner else None
        return found is not None and found.range() == child.range()

    kind, above = node.kind(), parent.kind()
    if above in BLOCKS and kind in STATEMENTS:
        is_directive = kind == "expression_statement" and node.children()[0].kind() == "string"
        return "" if is_directive else "statement"
    if above == "arrow_function" and kind != "statement_block" and is_field("body"):
        return "body"
    if above == "ternary_expression" and is_field("condition"):
        return "condition"
    if above == "binary_expression" and is_field("left"):
        operator = parent.field("operator")
        return "condition" if operator and operator.text() in ("&&", "||") else ""
    if above == "parenthesized_expression" and node.is_named() and kind != "comment":
        statement = parent.parent()
        if statement and statement.kind() == "if_statement" and is_field("condition", statement, parent):
            return "condition"
    return ""


def coverage_of(points: list[Point], marks: Collection[str]) -> Coverage:
    coverage = Coverage()
    missing = set()
    for number, point in enumerate(points):
        seen = [value for value in ("true", "false") if f"{number}:{value}" in marks]
        if not point.condition:
            coverage.statements += 1
            coverage.statements_run += bool(seen)
            missing |= set() if seen else {point.line}
            continue
        coverage.branches += 2
        coverage.branches_taken += len(seen)
        if len(seen) == 1:
            coverage.missing_branches.append(f"line {point.line}: `{point.condition}` is always {seen[0]}")
    coverage.missing_lines = sorted(missing)
    return coverage
