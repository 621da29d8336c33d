"""What a subagent of the plugin can do: page through its brief, read the reviewed files, and call its role's tools.

It has no file tools of Claude Code's: those would load the reviewed CLAUDE.md files, reach the run's state, and ask for
permission in a linked worktree.
"""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from bugbot.files import locked, write_atomically
from bugbot.mode import mode_of
from bugbot.plugin.tickets import Ticket
from bugbot.process import supervise
from bugbot.prompting import render
from bugbot.text import decode, trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool, call_tool, run_one
from bugbot.workspace import Workspace

PAGE = 60_000  # characters
MAX_ANSWER = 400_000
MAX_MATCHES = 20_000
Text = Annotated[str, Meta(max_length=1000, pattern="^[^\\x00]*$")]


class BriefArguments(Arguments, kw_only=True):
    page: Annotated[int, Meta(ge=1)] = 1


class ReadArguments(Arguments, kw_only=True):
    """Read a file of head with line numbers, or list a folder."""

    path: Text
    first_line: Annotated[int, Meta(ge=1)] = 1
    lines: Annotated[int, Meta(ge=1)] = 1000


class SearchArguments(Arguments, kw_only=True):
    """Find the lines of head that match a POSIX extended regular expression, in one file or folder or everywhere."""

    pattern: Text
    path: Text = "."


def place(call: Call, path: str) -> tuple[Path, Path]:
    """The reading folder, and a path in it."""
    folder = call.workspace.show_to_agents(call.head).resolve()
    target = (folder / path).resolve()
    if not (target.is_relative_to(folder) and os.path.exists(target)):
        raise Refusal(f"head has no file or folder {path!r}; give a path relative to its root")
    return folder, target


def read(call: Call, arguments: ReadArguments) -> Answer:
    _, target = place(call, arguments.path)
    if target.is_dir():
        lines = sorted(entry.name + "/" * entry.is_dir() for entry in target.iterdir())
    else:
        lines = decode(target.read_bytes()).removesuffix("\n").split("\n")
    numbered = list(enumerate(lines, 1))[arguments.first_line - 1 :][: arguments.lines]
    text = "\n".join(f"{number}\t{line}" for number, line in numbered)
    return {"text": f"{trim(text, PAGE)}\n({len(lines)} lines in all)"}


def search(call: Call, arguments: SearchArguments) -> Answer:
    folder, target = place(call, arguments.path)
    command = ["grep", "-rnIHE", "-e", arguments.pattern, "--", str(target.relative_to(folder))]
    done = supervise(command, cwd=folder, env={"PATH": os.defpath}, seconds=60)
    if done.exit_code > 1:
        raise Refusal(f"the search failed: {trim(decode(done.output), 300) or 'it took too long'}")
    return {"text": trim(decode(done.output), MAX_MATCHES) or "(no match)"}


READERS: list[Tool[Any]] = [Tool("read", ReadArguments, read), Tool("search", SearchArguments, search)]


def tools_of(call: Call) -> dict[str, Tool[Any]]:
    return {tool.name: tool for tool in [*READERS, *mode_of(call.state).roles[call.task.role].tools]}


def whole_brief(call: Call, ticket: Ticket) -> list[str]:
    """The pages, made once so that they fit together."""
    file = ticket.folder / "brief.json"
    with locked(ticket.folder / "lock"):
        if not file.exists():
            prompt = mode_of(call.state).roles[call.task.role].prompt(call)
            specs = [tool.spec for tool in tools_of(call).values()]
            tools = render("subagent", "tools", tools=[(spec, json.dumps(spec.schema)) for spec in specs])
            write_atomically(file, json.dumps(paginate(f"{prompt.shared}\n\n{tools}\n\n{prompt.own}\n")).encode())
    pages: list[str] = json.loads(file.read_bytes())
    return pages


def paginate(text: str, size: int = PAGE) -> list[str]:
    """Pages end with a line where they can, so that quoted text keeps its marks."""
    pages = []
    while text:
        end = text.rfind("\n", 0, size) + 1 or size
        pages.append(text[:end])
        text = text[end:]
    return pages


def brief(call: Call, ticket: Ticket, arguments: BriefArguments) -> Answer:
    pages = whole_brief(call, ticket)
    if arguments.page > len(pages):
        raise Refusal(f"the last page is {len(pages)}")
    (ticket.folder / f"read-{arguments.page}").touch()
    footer = render("subagent", "footer", page=arguments.page, pages=len(pages))
    return {"text": f"{pages[arguments.page - 1]}\n{footer}"}


def unread_pages(call: Call, ticket: Ticket) -> list[int]:
    numbers = range(1, len(whole_brief(call, ticket)) + 1)
    return [number for number in numbers if not (ticket.folder / f"read-{number}").exists()]


def answer(ticket: Ticket, name: str, arguments: Any) -> tuple[str, bool]:
    """The text for the subagent, and whether the call was refused."""
    workspace = Workspace(ticket.run)
    state = ticket.run.load()
    call = Call(workspace, state, state.tasks[ticket.task])
    result: Answer | list[Answer]
    own = {tool.name: tool for tool in tools_of(call).values() if tool in READERS}
    own["brief"] = Tool("brief", BriefArguments, lambda call, page: brief(call, ticket, page))
    if call.task.status != "waiting":
        result = call_tool(workspace, ticket.task, name, arguments)  # which tells it to stop
    elif name in own:
        result = run_one(call, own[name], arguments)
        if "text" in result:
            return result["text"], False
    elif unread := unread_pages(call, ticket):  # or a hunt could count for code that its hunter never saw
        result = {"error": f"first read all of your brief: call `brief` for the pages {unread}"}
    else:
        result = call_tool(workspace, ticket.task, name, arguments)
    text = json.dumps(result, ensure_ascii=False, default=msgspec.to_builtins)
    return trim(text, MAX_ANSWER), isinstance(result, dict) and "error" in result
