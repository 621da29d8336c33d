"""From checked options to a printed report: the part that `review` and the other modes share."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from bugbot.change.git import Repository
from bugbot.drivers import resolve_agent
from bugbot.errors import UsageError
from bugbot.report import text
from bugbot.report.model import Report, build_report
from bugbot.report.progress import Progress
from bugbot.review.attesting import attest
from bugbot.review.start import Order, begin, check_request
from bugbot.runner import Runner
from bugbot.state.model import Request, State
from bugbot.state.store import prune
from bugbot.workspace import Workspace

LEFTOVER_SECONDS = 3600  # younger temporary files may belong to a host agent's tool call


def place_order(
    repo: Repository,
    request: Request,
    flags: Mapping[str, Any],
    output: Path | None,
    mode: str = "review",
    branch: str = "",
) -> Order:
    request.command = request.command or shlex.join(["bugbot", *sys.argv[1:]])
    if output and output.is_relative_to(repo.root):
        request.output = output.relative_to(repo.root).as_posix()
    if flags.get("agent_command") and not flags.get("agent"):
        flags = {**flags, "agent": "command"}
    order = check_request(repo, request, flags, mode, branch)
    config = order.settings.config
    if config.agent == "command" and not config.agent_command:
        raise UsageError("--agent command needs the program to run; add --agent-command CMD")
    config.agent = resolve_agent(config.agent)  # type: ignore[assignment]
    for role in config.roles.values():
        if role.agent and config.agent not in ("host", "none"):
            resolve_agent(role.agent)
    return order


def carry_out(order: Order, prepare: Callable[[Workspace, State], None] | None = None) -> tuple[Workspace, Report]:
    """`prepare` lets a mode put its own arguments into the state before the loop starts."""
    run = order.run
    with run.owned():
        workspace = Workspace(run)
        state = begin(workspace, order)
        if prepare:
            with run.edit() as state:
                prepare(workspace, state)
        run.remove_leftovers(LEFTOVER_SECONDS if state.config.agent == "host" else 0)
        with Progress(state) as progress:
            Runner(workspace, progress.update).run()
        state = run.load()
        attest(workspace, state)
        if not state.tasks_with("waiting"):
            workspace.exports.keep_only([state.subject.base_tree, state.head, state.candidate])
        report = build_report(workspace, state)
    prune(run.repo)
    return workspace, report


def deliver(workspace: Workspace, report: Report, form: str, output: Path | None, everything: bool = False) -> int:
    """Print or write the report. Returns the exit code."""
    screen = text.render(report, everything)
    # Each other format is a module of bugbot.report with `render(report, workspace)`.
    rendered = screen if form == "text" else import_module(f"bugbot.report.{form}").render(report, workspace)
    if output:
        output.write_text(f"{click.unstyle(rendered)}\n", encoding="utf-8")
    say(screen if output else rendered)
    return report.exit_code


def say(message: str) -> None:
    """A closed pipe must not turn the exit code into a verdict."""
    try:
        click.echo(message, color=False if os.environ.get("NO_COLOR") else None)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
