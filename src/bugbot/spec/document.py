"""What code can tell about a spec before any agent reads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bugbot.change.hunks import split_lines
from bugbot.errors import UsageError
from bugbot.settings.yaml_file import read_yaml
from bugbot.text import decode

MAX_BYTES = 300_000  # every agent reads all of it
MAX_LINE = 20_000
MAX_OPERATIONS = 80
METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
ROUTE = re.compile(rf"\b({'|'.join(METHODS).upper()})[\s`*|]+(/[^\s`*|?#,;)]*)")
API_WORDS = re.compile(r"\b(apis?|endpoints?|rpcs?|graphql|mutations?|operations?|requests?)\b", re.IGNORECASE)
WANTED = "name a Markdown design that lists its endpoints, or an OpenAPI document"


@dataclass(frozen=True)
class Outline:
    routes: list[str]  # the operations that a summary must account for, as "METHOD /path"
    elsewhere: list[str] = field(default_factory=list)  # other files that it refers to


def no_api(path: str, why: str) -> UsageError:
    return UsageError(f"{path} holds no API: {why}; {WANTED}")


def outline(path: str, data: bytes) -> Outline:
    """Raises UsageError for a file that cannot be attacked."""
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes; put one part of the API in its own file")
    if b"\0" in data:
        raise no_api(path, "it is not UTF-8 text")
    if not decode(data).strip():
        raise no_api(path, "it is empty")
    if max(map(len, split_lines(data))) > MAX_LINE:
        raise UsageError(f"{path} has a line of over {MAX_LINE:,} characters, and findings cite lines; reformat it")
    found = openapi(path, data) if path.lower().endswith((".json", ".yaml", ".yml")) else markdown(path, data)
    if len(found.routes) > MAX_OPERATIONS:
        raise UsageError(
            f"{path} has {len(found.routes)} operations, and one model holds {MAX_OPERATIONS}; "
            "put one part of the API in its own file"
        )
    return found


def markdown(path: str, data: bytes) -> Outline:
    """Routes in headings and tables are definitions. Those in prose and code blocks may be examples."""
    text = decode(data)
    if not (ROUTE.search(text) or API_WORDS.search(text)):
        raise no_api(path, "it names no endpoint or operation")
    routes, fenced = [], False
    for line in map(str.strip, split_lines(data)):
        fenced ^= line.startswith(("```", "~~~"))
        if not fenced and line.startswith(("#", "|")) and (match := ROUTE.search(line)):
            routes.append(f"{match[1]} {match[2].rstrip('.:')}")
    return Outline(list(dict.fromkeys(routes)))


def openapi(path: str, data: bytes) -> Outline:
    if path.lower().endswith(".json"):
        try:
            document = msgspec.json.decode(decode(data))
        except (msgspec.DecodeError, RecursionError) as error:
            raise UsageError(f"{path} is not valid JSON ({error}); mend it") from None
    else:
        document = read_yaml(data, path, Any, max_bytes=MAX_BYTES)
    paths = document.get("paths") if isinstance(document, dict) else None
    items = paths.items() if isinstance(paths, dict) else ()
    routes = [
        f"{verb.upper()} {url}" for url, item in items if isinstance(item, dict) for verb in item if verb in METHODS
    ]
    elsewhere = sorted({target for ref in references(document) if (target := ref.partition("#")[0])})
    if not routes:
        raise no_api(
            path, "it has no operation under `paths`" + " (bundle the files that it refers to)" * bool(elsewhere)
        )
    return Outline(routes, elsewhere)


def references(document: Any) -> Iterator[str]:
    waiting = [document]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            if isinstance(value.get("$ref"), str):
                yield value["$ref"]
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def covers(route: str, written: str) -> bool:
    """Whether `written` is this route, however its parameters are spelt or filled in."""
    own, other = (
        re.sub(r"\{[^/]*?\}|<[^/]*?>|(?<=/):\w+", "*", r.strip().rstrip("/")).split("/") for r in (route, written)
    )
    fits = (a == b or (a == "*" and any(map(str.isdigit, b))) for a, b in zip(own, other, strict=False))
    return len(own) == len(other) and all(fits)
