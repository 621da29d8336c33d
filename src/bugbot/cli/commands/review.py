from pathlib import Path
from typing import Any

import click

from bugbot.cli.main import repository
from bugbot.cli.options import agent_options, report_options, repository_path
from bugbot.cli.running import carry_out, deliver, place_order, say
from bugbot.report.estimate import estimate
from bugbot.review.start import begin
from bugbot.settings.angles import load_angles
from bugbot.state.model import Request
from bugbot.workspace import Workspace


def complete_angle(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    names = (name for angle in load_angles({}) for name in (angle.id, angle.category))
    return sorted({name for name in names if name.startswith(start)})


@click.command("review")
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@click.option("--base", metavar="REF", help="Compare with the merge base of REF.  [default: the target branch]")
@click.option("--head", metavar="REF", help="Review this commit, not the working tree.")
@click.option("--staged", is_flag=True, help="Review the index, not the working tree.")
@click.option("--all", "whole", is_flag=True, help="Review whole files, with no diff.")
@click.option(
    "--angle",
    "angles",
    multiple=True,
    metavar="ID",
    shell_complete=complete_angle,
    help="Only this angle or category. Repeatable.",
)
@click.option("--fix", is_flag=True, help="Fix what is found, on the branch bugbot/<branch>.")
@click.option("--quick", is_flag=True, help="One hunter, one round, and not the test suite.")
@click.option("--seed", type=int, default=0, metavar="N", help="Seed for the hunters' orders.")
@click.option("--dry-run", is_flag=True, help="Show the plan and an estimate; start nothing.")
@agent_options
@report_options
def command(
    paths: tuple[str, ...], angles: tuple[str, ...], dry_run: bool, form: str, output: Path | None, **flags: Any
) -> int:
    """Attack a change until a fresh round adds nothing.

    The change is everything from the merge base with the target branch to the working tree, untracked files included.
    Exits 0 on ALL_CLEAN or NO_FINDINGS, 1 on BUGS_FOUND, 2 on bad input and 3 on INCOMPLETE.
    """
    repo = repository()
    asked = {name: flags.pop(name) for name in ("base", "head", "staged", "whole", "fix", "quick", "seed")}
    request = Request(paths=[repository_path(repo, path) for path in paths], angles=list(angles), **asked)
    order = place_order(repo, request, flags, output)
    if dry_run:
        say(estimate(begin(Workspace(order.run), order, save=False), as_json=form == "json"))
        return 0
    return deliver(*carry_out(order), form, output)
