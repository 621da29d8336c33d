"""Prompts are Jinja templates in prompts/. Text from repositories and models enters them only through `quote`
or `line`."""

import shlex
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from bugbot.drivers.base import ToolSpec
from bugbot.text import trim

if TYPE_CHECKING:
    from jinja2 import Environment


def quote(text: str, limit: int = 10_000_000) -> str:
    """Every line gets a mark, so that no text can pass itself off as part of the instructions."""
    return "\n".join(f"| {line}".rstrip() for line in trim(text.replace("\0", ""), limit).splitlines()) or "|"


def line(text: str) -> str:
    return " ".join(text.split())


@cache
def environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).with_name("prompts"))
    found = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    found.filters |= {"quote": quote, "line": line}
    return found


def render(name: str, block: str = "", /, **values: Any) -> str:
    """A whole template, or one of its blocks."""
    template = environment().get_template(f"{name}.md")
    return ("".join(template.blocks[block](template.new_context(values))) if block else template.render(values)).strip()


def shell_help(repository: Path, task: str, tools: Sequence[ToolSpec]) -> str:
    """How an agent without MCP calls its tools."""
    command = shlex.join([sys.executable, "-I", "-m", "bugbot", "-C", str(repository), "tool", task])
    schemas = {tool.name: msgspec.json.encode(tool.schema).decode() for tool in tools}
    return render("shell", command=command, tools=tools, schemas=schemas)
