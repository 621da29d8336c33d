"""New calls from known ones. A value keeps its type, unless a hint or another test allows a different one."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, TypeVar

from bugbot.behaviour.calls import Entry, Parameter, Signature, callee_of, expression, unwrap, wrap

Item = TypeVar("Item")
ODD_TEXT = (
    *" \t\r\n\0.,;:=-+_/\\*?#%&@!'\"()[]{}<>0aZ",
    *("", "  ", "\r\n", "..", "//", "00", "-1", "1.5", "%20", "\xe9", "\xdf", "\xa0", "\u0663", "\u65e5", "\U0001f600"),
)
BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ('"', '"'), (" ", " "))
SETTINGS = ("", "0", "1", "true", "a", "/a")  # for environment variables
NUMBERS = (0, 1, -1, 2, 10, 255, 256, 1000, 1024, 2**31)
FRACTIONS = (0.0, 0.1, 0.5, -0.5, 1.0, 2.5, 999.99, 1e-9, 1e15)
MAX_KNOWN = 60  # values for one parameter


class Mutator:
    def __init__(self, constants: Sequence[str | int], from_hint: Callable[[str], list[str]]) -> None:
        self.random = Random(0)
        self.from_hint = from_hint
        self.numbers = [*NUMBERS, *(value for value in constants if isinstance(value, int))]
        # Code that works on bytes spells characters as numbers.
        self.words = [v if isinstance(v, str) else chr(v) for v in constants if isinstance(v, str) or 8 < v < 128]
        self.signatures: dict[str, Signature] = {}
        # What tests passed, by "callee parameter" and by parameter. The objects that they made, by class.
        self.known: dict[str, list[str]] = defaultdict(list)
        self.made: dict[str, list[str]] = defaultdict(list)

    def learn(self, call: str) -> None:
        for node in ast.walk(expression(call)):
            if isinstance(node, ast.Call):
                callee = callee_of(node)
                note(self.made[callee], node)
                for name, value in self.named_arguments(node):
                    note(self.known[f"{callee} {name}"], value)
                    note(self.known[name], value)

    def parameters(self, node: ast.Call) -> list[Parameter]:
        signature = self.signatures.get(callee_of(node))
        return signature.parameters if signature else []

    def named_arguments(self, node: ast.Call) -> list[tuple[str, ast.expr]]:
        names = [each.name for each in self.parameters(node) if each.positional]
        names += [f"{callee_of(node)}:{place}" for place in range(len(names), len(node.args))]
        return [*zip(names, node.args, strict=False), *((each.arg or "", each.value) for each in node.keywords)]

    def value_for(self, callee: str, parameter: Parameter) -> str:
        """Empty if nothing tells what the parameter takes."""
        sources = [
            self.known.get(f"{callee} {parameter.name}") or self.known.get(parameter.name),
            self.from_hint(parameter.hint) if parameter.hint else None,
            [made for word in re.findall(r"(?<!type\[)\b[A-Z]\w+", parameter.hint) for made in self.made.get(word, ())],
            [parameter.default] if parameter.default else None,
            [repr(word) for word in self.words] if re.match(r"str\b", parameter.hint) else None,
        ]
        offered = [source for source in sources if source]
        return self.random.choice(self.random.choice(offered)) if offered else ""

    def invent(self, entry: Entry) -> str:
        """A call that no test has made, or ""."""
        made = self.made.get(entry.signature.name)
        if entry.on_class:
            call = entry.callee
        elif entry.member and made:
            call = self.random.choice(made)
        else:
            call = self.filled(entry.callee, entry.signature)
        if not call or not entry.member:
            return call
        return self.filled(f"{call}.{entry.member}", entry.method) if entry.method else f"{call}.{entry.member}"

    def filled(self, callee: str, signature: Signature) -> str:
        values = [(each, self.value_for(signature.name, each)) for each in signature.parameters if each.required]
        written = (value if each.positional else f"{each.name}={value}" for each, value in values)
        return f"{callee}({', '.join(written)})" if all(value for _, value in values) else ""

    def mutate(self, call: str, reads: Sequence[str] = ()) -> str:
        """`reads` are the environment variables that the call looks at."""
        tree, variables = unwrap(call)
        if reads and self.random.random() < 0.5:
            name = self.random.choice(reads)
            value = variables.get(name) or self.random.choice(SETTINGS)
            value = self.random.choice([value, self.other_text(value), self.random.choice(ODD_TEXT)])
            return wrap(tree, variables | {name: value.replace("\0", "")})
        for _ in range(self.random.choice((1, 1, 1, 2, 2, 3))):
            nodes = list(filter(is_mutable, ast.walk(tree)))
            node = self.random.choices(nodes, list(map(weight, nodes)))[0]
            if isinstance(node, ast.Constant):
                node.value = self.other_value(node.value)
            elif isinstance(node, ast.Call):
                self.change_arguments(node)
            elif isinstance(node, ast.Dict):
                pairs = self.rearranged(list(zip(node.keys, node.values, strict=True)))
                node.keys, node.values = [key for key, _ in pairs], [value for _, value in pairs]
            elif isinstance(node, ast.List):
                node.elts = self.rearranged(node.elts)
        return wrap(tree, variables)

    def change_arguments(self, node: ast.Call) -> None:
        given = [name for name, _ in self.named_arguments(node)]
        parameters = {name: Parameter(name, True, True, "") for name in given}
        parameters |= {each.name: each for each in self.parameters(node)}
        if not parameters:
            return
        parameter = self.random.choice(list(parameters.values()))
        if not (text := self.value_for(callee_of(node), parameter)):
            return
        value = expression(text)
        if text == parameter.default and isinstance(value, ast.Constant):
            value.value = self.other_value(value.value)
        if parameter.name in given[: len(node.args)]:
            node.args[given.index(parameter.name)] = value
            return
        node.keywords = [each for each in node.keywords if each.arg != parameter.name]
        if parameter.required or parameter.name not in given or self.random.random() < 0.5:
            node.keywords.append(ast.keyword(parameter.name, value))

    def rearranged(self, items: list[Item]) -> list[Item]:
        if not items:
            return items
        place = self.random.randrange(len(items))
        without = items[:place] + items[place + 1 :]
        return self.random.choice([[], [items[place]], without, items[::-1], [*items, items[place]]])

    def other_value(self, value: Any) -> Any:
        choose = self.random.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return choose([value + 1, value - 1, -value, choose(self.numbers), choose(self.numbers) + choose((-1, 1))])
        if isinstance(value, float):
            return choose([-value, value * 1000, value / 1000, choose(FRACTIONS), float(choose(self.numbers[:40]))])
        if isinstance(value, bytes):
            return self.other_text(value.decode("latin-1")).encode("latin-1", errors="replace")
        return self.other_text(value) if isinstance(value, str) else value

    def other_text(self, text: str) -> str:
        choose = self.random.choice
        parts = re.findall(r"\d+|[^\W\d]+|.", text, re.DOTALL)
        extra = choose(self.words if self.words and self.random.random() < 0.4 else ODD_TEXT)
        start = choose([0, len(parts), *(self.random.randint(0, len(parts)) for _ in range(3))])
        stop = start + choose((1, 1, 2, 3))
        before, middle, after = ("".join(each) for each in (parts[:start], parts[start:stop], parts[stop:]))
        opening, closing = choose(BRACKETS)
        return choose(
            [
                opening + text + closing,
                before + opening + middle + closing + after,
                *[before + extra + middle + after] * 3,
                *[before + extra + after] * 2,
                before + after,
                before + middle * 2 + after,
                before + middle.swapcase() + after,
                before + re.sub(r"\d+", str(choose(self.numbers)), middle) + after,
                before,
                middle + after,
                middle + after + before,
                text + extra + text,
                extra,
            ]
        )


def is_mutable(node: ast.AST) -> bool:
    """A tuple is often a record, whose length and order are fixed."""
    return isinstance(node, ast.Constant | ast.Call | ast.Dict | ast.List | ast.Attribute)


def weight(node: ast.AST) -> int:
    """A long text has more places at which something can go wrong."""
    if not isinstance(node, ast.Constant):
        return 1
    return 3 + (len(node.value) // 8 if isinstance(node.value, str | bytes) else 0)


def note(values: list[str], node: ast.expr) -> None:
    if len(values) < MAX_KNOWN and (text := ast.unparse(node)) not in values:
        values.append(text)


def smaller(call: str) -> list[str]:
    """The calls that are one step simpler, the shortest first."""
    tree, found = expression(call), set()
    for node in list(ast.walk(tree)):
        field = {ast.Constant: "value", ast.List: "elts", ast.Call: "keywords"}.get(type(node))
        for fields in [(field,)] if field else [("keys", "values")] if isinstance(node, ast.Dict) else []:
            originals = [getattr(node, name) for name in fields]
            for simpler in [*zip(*map(reductions, originals), strict=True), originals]:
                for name, value in zip(fields, simpler, strict=True):
                    setattr(node, name, value)
                found.add(wrap(*unwrap(ast.unparse(tree))))
    return sorted((each for each in found if size(each) < size(call)), key=size)


def reductions(value: object) -> Iterator[object]:
    if isinstance(value, str | bytes | list):
        length = len(value)
        while length >= max(len(value) // 16, 1):
            for start in range(0, len(value), length):
                yield value[:start] + value[start + length :]  # type: ignore[operator]
            length //= 2
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from map(type(value), (0, 1, value // 10, value // 2, round(value, 1)))


def size(call: str) -> tuple[int, str]:
    return len(call), call
