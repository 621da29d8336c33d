import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bugbot.build import convergence
from bugbot.build.records import build_of, editing
from bugbot.build.wishes import Wishes, read_goal, read_standards, split_evals, take_wishes
from bugbot.change.git import Repository
from bugbot.cli.main import folder, repository
from bugbot.cli.options import agent_options, report_options
from bugbot.cli.running import carry_out, deliver, place_order
from bugbot.errors import UsageError
from bugbot.review.start import Order
from bugbot.state.model import Request, State
from bugbot.state.store import DamagedState, NoRun, Run
from bugbot.text import digest, plain
from bugbot.workspace import Workspace


@click.command("build")
@click.argument("goal", required=False)
@click.option(
    "--eval",
    "evals",
    multiple=True,
    metavar='"A; B"',
    help="Criteria to add. One that starts with `run:` is a command that must exit 0. Repeatable.",
)
@click.option("--standards", metavar="DIR", help="A folder of .md files that the code must keep.")
@click.option("--max-cycles", type=click.IntRange(1), default=8, show_default=True, metavar="N", help="Cap on cycles.")
@click.option("--redirect", default="", metavar="TEXT", help="Plan anew from the code so far, in this direction.")
@click.option("--keep-going", is_flag=True, help="Do not stop at a stall, only at a cap.")
@agent_options
@report_options
def command(
    goal: str | None,
    evals: tuple[str, ...],
    standards: str | None,
    max_cycles: int,
    redirect: str,
    keep_going: bool,
    form: str,
    output: Path | None,
    **flags: Any,
) -> int:
    """Build GOAL on a side branch, and attack it until it survives.

    GOAL is words, or @FILE. The same GOAL, or none, goes on with an earlier build.
    Exits 0 when every criterion holds and the review is ALL_CLEAN, 2 on bad input and 3 on INCOMPLETE.
    """
    repo = repository()
    goal = last_goal(repo) if goal is None else read_goal(goal, folder())
    criteria = [item for text in evals for item in split_evals(text)]
    wishes = Wishes(goal, criteria, redirect.strip(), max_cycles, keep_going)
    own_standards = read_standards(None if standards is None else (folder() / standards).resolve())
    request = Request(base="HEAD" if repo.commit("HEAD") else None, fix=True, topic=goal, label=digest(goal, length=6))
    order = place_order(repo, request, flags, output, mode="build")
    if order.settings.config.agent == "none":
        raise UsageError("a build needs agents: log in to claude or codex, or use --agent host")
    order.settings.standards.update(earlier_standards(order) | order.settings.standards | own_standards)

    def prepare(workspace: Workspace, state: State) -> None:
        _ = workspace.bench.sandbox  # nothing could be proved without one, so no agent is paid for
        take_wishes(state, wishes)

    while True:
        workspace, report = carry_out(order, prepare)
        answer = ask_about_stall(workspace.run)
        if answer is None:
            return deliver(workspace, report, form, output)
        wishes = replace(wishes, direction=answer)


def last_goal(repo: Repository) -> str:
    with suppress(NoRun):
        state = Run.latest(repo).load()
        if state.mode == "build":
            return state.request.topic
    raise UsageError('the last run here was no build; say what to build: bugbot build "GOAL"')


def earlier_standards(order: Order) -> dict[str, str]:
    """Criteria only accumulate, so a standard stays when `--standards` is not repeated."""
    with suppress(FileNotFoundError, DamagedState):
        return order.run.load().standards
    return {}


def ask_about_stall(run: Run) -> str | None:
    """A new direction, "" to continue without one, or None to stop."""
    build = build_of(run.load())
    why = convergence.stall(build)
    if not why or convergence.out_of_cycles(build) or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    for line in [*(f"Cycle {line}" for line in convergence.trend(build)), f"Stalled: {why}"]:
        click.echo(plain(line), err=True)
    choice = click.prompt("What now?", type=click.Choice(["continue", "redirect", "abort"]), err=True)
    if choice == "abort":
        return None
    direction: str = click.prompt("New direction", err=True) if choice == "redirect" else ""
    with run.edit() as state, editing(state) as build:
        build.excused = len(build.cycles)
    return direction.strip()
