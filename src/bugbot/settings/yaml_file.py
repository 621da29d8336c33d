"""The one YAML reader. The wanted type decides what a scalar means, so `007`, `1.10` and `no` can stay text."""

import math
import re
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, overload

import msgspec

from bugbot.errors import UsageError
from bugbot.settings.yaml_tree import MAX_BYTES, Node, file_error, parse_tree
from bugbot.text import did_you_mean

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(?P<fraction>(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?)")


@overload
def read_yaml(data: bytes, source: str, type: type[T], *, max_bytes: int = ...) -> T: ...
@overload
def read_yaml(data: bytes, source: str, type: Any, *, max_bytes: int = ...) -> Any: ...
def read_yaml(data: bytes, source: str, type: Any, *, max_bytes: int = MAX_BYTES) -> Any:
    """Read `data` as `type`, or raise a UsageError with `source`, line and cause. `Any` gives JSON-like values."""
    return msgspec.convert(Document(data, source, type, max_bytes).value, type)


class Document:
    """A file checked against a type. `value` holds, as dicts and lists, only what the file sets."""

    def __init__(self, data: bytes, source: str, type: Any, max_bytes: int = MAX_BYTES) -> None:
        self.source = source
        self._lines: dict[KeyPath, int] = {}
        self.value: Any = self._read(parse_tree(data, source, max_bytes), type, ())

    def error(self, path: KeyPath, cause: str) -> UsageError:
        name = ".".join(key for key in path if isinstance(key, str))
        return file_error(self.source, self._lines.get(path, 1), f"{name}: {cause}" if name else cause)

    def _read(self, node: Node, wanted: Any, path: KeyPath) -> Any:
        self._lines[path] = node.line
        if wanted is Any:
            return _untyped(node)
        if get_origin(wanted) in (Union, UnionType):
            options = [option for option in get_args(wanted) if option is not NoneType]
            if node.is_null or len(options) > 1:
                return self._convert(_untyped(node), wanted, path)
            wanted = options[0]
        bare = get_args(wanted)[0] if get_origin(wanted) is Annotated else wanted
        kind = get_origin(bare) or bare
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return self._struct(node, kind, path)
        if kind is dict:
            item = (get_args(bare) or (str, Any))[1]
            return {key: self._read(child, item, (*path, key)) for key, child in self._entries(node, path).items()}
        if kind is list:
            item = (get_args(bare) or (Any,))[0]
            return [self._read(child, item, (*path, n)) for n, child in enumerate(self._items(node, item, path))]
        if not isinstance(node.value, str):
            raise self.error(path, f"expected one value, not {_describe(node)}; if it is text, put it in quotes")
        if kind is Literal and all(isinstance(choice, str) for choice in get_args(bare)):
            return self._choice(node.value, get_args(bare), path)
        return self._convert(node.value, wanted, path)

    def _struct(self, node: Node, struct: type[msgspec.Struct], path: KeyPath) -> dict[str, Any]:
        fields = _fields(struct)
        values: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for key, child in self._entries(node, path).items():
            name = key if key in fields else key.lower().replace("-", "_")
            if name not in fields:
                if not struct.__struct_config__.forbid_unknown_fields:
                    continue
                hint = did_you_mean(name, fields) or f"; the keys here are {', '.join(fields)}"
                raise file_error(self.source, child.line, f"unknown key {key[:80]!r}{hint}")
            if name in seen:
                raise file_error(self.source, child.line, f"{name!r} is already set on line {seen[name]}; keep one")
            seen[name] = child.line
            if not child.is_null:
                values[name] = self._read(child, fields[name].type, (*path, name))
        if missing := [name for name, field in fields.items() if field.required and name not in values]:
            raise self.error(path, f"add a value for {', '.join(missing)}")
        return values

    def _entries(self, node: Node, path: KeyPath) -> dict[str, Node]:
        if node.is_null:
            return {}
        if not isinstance(node.value, dict):
            raise self.error(path, f"expected `key: value` lines, with a space after the colon, not {_describe(node)}")
        return node.value

    def _items(self, node: Node, item: Any, path: KeyPath) -> list[Node]:
        if isinstance(node.value, list):
            return [child for child in node.value if item is Any or not child.is_null]
        if node.is_null:
            return []
        # One value stands for a list of one, unless it looks like a list that was mistyped.
        if isinstance(node.value, dict) or node.wrapped or re.search(r"^-|[,;]|\s", node.value):
            raise self.error(path, f"expected a list, not {_describe(node)}; start each item on a new line with '- '")
        return [node]

    def _choice(self, text: str, choices: tuple[str, ...], path: KeyPath) -> str:
        for spelling in (text, text.lower().replace("_", "-")):
            if spelling in choices:
                return spelling
        raise self.error(path, f"{text[:80]!r} is not one of {', '.join(choices)}{did_you_mean(text, choices)}")

    def _convert(self, value: object, wanted: Any, path: KeyPath) -> Any:
        try:
            return convert_value(value, wanted)
        except ValueError as error:
            raise self.error(path, str(error)) from None


def convert_value(value: object, wanted: Any) -> Any:
    """`value` as the type `wanted`, or a ValueError in a user's words."""
    try:
        converted = msgspec.convert(value, wanted, strict=False)
    except msgspec.ValidationError as error:
        cause = re.sub(r", got `.*", "", str(error)).replace("Expected", "expected").replace(" | null", "")
        cause = cause.replace("`int`", "a whole number").replace("`float`", "a number")
        raise ValueError(f"{cause}, not {repr(value)[:80]}") from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise ValueError(f"expected a finite number, not {value!r}")
    return converted


@cache
def _fields(struct: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(struct)}


def _describe(node: Node) -> str:
    if isinstance(node.value, str):
        return repr(node.value[:80])
    return "a list" if isinstance(node.value, list) else "a mapping"


def _untyped(node: Node) -> Any:
    """What JSON would hold: keys, dates and words such as `no` stay text."""
    if isinstance(node.value, dict):
        return {key: _untyped(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_untyped(child) for child in node.value]
    if not node.plain:
        return node.value
    if number := _NUMBER.fullmatch(node.value):
        return float(node.value) if number["fraction"] else int(node.value)
    return None if node.is_null else _BOOLEANS.get(node.value.lower(), node.value)
