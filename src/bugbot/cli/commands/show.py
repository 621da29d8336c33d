import click

from bugbot.cli.main import repository
from bugbot.cli.options import finding_named
from bugbot.cli.running import say
from bugbot.report.detail import describe_finding
from bugbot.state.store import Run
from bugbot.workspace import Workspace


@click.command("show")
@click.argument("name", metavar="ID")
def command(name: str) -> None:
    """Show one finding: its code, proof, rulings and fix."""
    workspace = Workspace(Run.latest(repository()))
    state = workspace.run.load()
    say(describe_finding(workspace, state, finding_named(state, name)))
