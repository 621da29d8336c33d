"""YAML bytes to a tree of text with line numbers, within limits. Scalars get their type later, from their use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from bugbot.errors import UsageError

MAX_BYTES = 1_000_000
MAX_DEPTH = 100
ALIAS_FACTOR = 4  # aliases may add this many times the byte limit
NODE_WEIGHT = 16  # what one value counts for, on top of its text

QUOTE_IT = "put the value in quotes"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels; flatten it"
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: int
    plain: bool = False  # a scalar without quotes, which may stand for a number, a boolean or null
    wrapped: bool = False  # a scalar that spans lines
    weight: int = NODE_WEIGHT  # size with aliases expanded
    height: int = 0  # levels of nesting with aliases expanded

    @property
    def is_null(self) -> bool:
        return self.plain and self.value in ("", "~", "null", "Null", "NULL")


def file_error(source: str, line: int, cause: str) -> UsageError:
    message = f"{source}:{line}: {cause}"
    return UsageError("".join(char if char.isprintable() else ascii(char)[1:-1] for char in message))


def parse_tree(data: bytes, source: str, max_bytes: int = MAX_BYTES) -> Node:
    """The file's one document; a null node if it has none."""
    if len(data) > max_bytes:
        raise file_error(source, 1, f"the file is larger than the limit of {max_bytes:,} bytes; shorten it")
    try:
        return _Builder(yaml.parse(data, _Loader), source, max_bytes * ALIAS_FACTOR).document()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise file_error(source, line, f"{error.reason}; save the file as plain UTF-8 text") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, data, source) from None


def _syntax_error(error: yaml.MarkedYAMLError, data: bytes, source: str) -> UsageError:
    context = error.context or ""
    # An unclosed quote or bracket, or a missing colon, is noticed late: point at where it began.
    began_earlier = any(word in context for word in ("quoted", "flow", "simple key"))
    mark = (began_earlier and error.context_mark) or error.problem_mark
    index = mark.line if mark else 0
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may reach its own limit first
        return file_error(source, index + 1, TOO_DEEP)
    lines = data.splitlines()
    text = b"".join(lines[index : index + 1])
    if text.lstrip(b" ").startswith(b"\t"):
        return file_error(source, index + 1, "a tab is used to indent; YAML needs spaces")
    if text.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
        return file_error(source, index + 1, "a merge conflict marker is left in the file; resolve the conflict")
    if text.startswith(b"```"):
        return file_error(source, index + 1, "a Markdown code fence is left in the file; remove the ``` lines")
    # A no-break space after a colon is noticed only on the next line.
    for near in (max(index - 1, 0), index):
        if "\N{NO-BREAK SPACE}".encode() in b"".join(lines[near : near + 1]):
            return file_error(source, near + 1, "not valid YAML: has a no-break space; retype it as a plain one")
    if "alias" in context:
        return file_error(source, index + 1, f"* starts an alias in YAML; {QUOTE_IT}")
    cause = f"{error.problem} {context}".strip()
    return file_error(source, index + 1, f"not valid YAML: {cause}; check the indentation, colons and quotes")


class _Builder:
    """Works on parser events, so that a limit stops the reading at once and libyaml never recurses."""

    def __init__(self, events: Iterator[Any], source: str, alias_budget: int) -> None:
        self.events = events
        self.source = source
        self.alias_budget = alias_budget
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node:
        roots = (self.node(next(self.events), 0) for e in self.events if isinstance(e, yaml.DocumentStartEvent))
        filled = (root for root in roots if not root.is_null)
        first = next(filled, Node("", 1, plain=True))
        if second := next(filled, None):
            raise file_error(self.source, second.line, "a second document starts here; remove the --- above it")
        return first

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), line, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise file_error(self.source, line, f"! starts a tag in YAML, and tags are not supported; {QUOTE_IT}")
        self.check_depth(depth, line)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, line, plain=not (event.style or event.tag), weight=NODE_WEIGHT + len(event.value))
            node.wrapped = event.end_mark is not None and event.end_mark.line >= line
        else:
            children = []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(child, depth + 1))
            node = Node(self.mapping(children) if isinstance(event, yaml.MappingStartEvent) else children, line)
            node.weight += sum(child.weight for child in children)
            node.height = 1 + max((child.height for child in children), default=0)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, line: int, depth: int) -> Node:
        if name not in self.anchors:
            raise file_error(self.source, line, f"*{name} names no finished anchor; if it is text, {QUOTE_IT}")
        node = self.anchors[name]
        self.check_depth(depth + node.height, line)
        self.alias_budget -= node.weight
        if self.alias_budget < 0:
            cause = f"aliases expand to more than {ALIAS_FACTOR} times the file's size limit; use fewer"
            raise file_error(self.source, line, cause)
        return node

    def check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise file_error(self.source, line, TOO_DEEP)

    def mapping(self, children: list[Node]) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        lines: dict[str, int] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise file_error(self.source, key.line, f"a key must be text; if this is a value, {QUOTE_IT}")
            if key.value in lines:
                cause = f"{key.value!r} is already set on line {lines[key.value]}; keep one of them"
                raise file_error(self.source, key.line, cause)
            lines[key.value] = key.line
            if key.plain and key.value == "<<":
                for part in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(part.value, dict):
                        raise file_error(self.source, key.line, "<< merges mappings only; give it an alias of one")
                    merged = part.value | merged
            else:
                # Errors about an entry point at its key, wherever the value starts.
                entries[key.value] = Node(value.value, key.line, value.plain, value.wrapped)
        return merged | entries
