"""Options and arguments that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from bugbot.change.git import Repository
from bugbot.cli.main import folder
from bugbot.errors import UsageError
from bugbot.settings.config import AgentName
from bugbot.state.findings import Finding
from bugbot.state.model import State
from bugbot.text import did_you_mean

F = TypeVar("F", bound=Callable[..., Any])
FORMATS = ("text", "json", "markdown", "sarif", "html")


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


# Named like the settings that they override, so that commands can pass them on as `**flags`.
agent_options = together(
    click.option("--agent", type=click.Choice(get_args(AgentName)), help="Who does the tasks.  [default: auto]"),
    click.option("--agent-command", metavar="CMD", help="The program to run for each task; implies --agent command."),
    click.option("--model", metavar="NAME", help="The agents' model."),
    click.option("--jobs", type=int, metavar="N", help="Agents at a time."),
    click.option("--fail-on", type=click.Choice(["high", "critical"]), help="The lowest priority that exits 1."),
    click.option("--max-rounds", type=int, metavar="N", help="Cap on rounds for the same content."),
    click.option("--max-minutes", type=float, metavar="N", help="Cap on this command's time."),
    click.option("--max-cost", type=float, metavar="USD", help="Cap on this command's cost."),
)
report_options = together(
    click.option("--format", "form", type=click.Choice(FORMATS), default="text", help="The form of the report."),
    click.option(
        "--output",
        type=click.Path(dir_okay=False, writable=True, resolve_path=True, path_type=Path),
        callback=lambda _context, _option, path: in_existing_folder(path),
        metavar="FILE",
        help="Write the report there, and print the text report.",
    ),
)


def in_existing_folder(path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise UsageError(f"--output: there is no folder {path.parent}; create it first")
    return path


def repository_path(repo: Repository, given: str | Path) -> str:
    """A path as the user typed it, relative to the repository's root."""
    absolute = Path(os.path.normpath(folder() / given))
    for candidate in (absolute, absolute.resolve()):
        if candidate.is_relative_to(repo.root):
            return candidate.relative_to(repo.root).as_posix()
    raise UsageError(f"{given} is outside the repository {repo.root}; name a path inside it")


def finding_named(state: State, name: str) -> Finding:
    """The cause that an id, or the start of one, stands for."""
    matches = [known for known in state.findings if name and known.startswith(name.lower())]
    if len(matches) == 1:
        return state.cause(matches[0])
    trouble = "several findings start with" if matches else "no finding"
    hint = "" if matches else did_you_mean(name, state.findings)
    raise UsageError(f"{trouble} {name!r}{hint}; `bugbot status --all` lists them")
