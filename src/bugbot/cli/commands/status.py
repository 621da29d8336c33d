from pathlib import Path

import click

from bugbot.cli.main import repository
from bugbot.cli.options import report_options
from bugbot.cli.running import deliver
from bugbot.report.model import build_report
from bugbot.state.store import Run
from bugbot.workspace import Workspace


@click.command("status")
@click.option("--all", "everything", is_flag=True, help="List every finding and skipped file.")
@report_options
def command(everything: bool, form: str, output: Path | None) -> int:
    """Show the last report again. Exits as that run would."""
    workspace = Workspace(Run.latest(repository()))
    report = build_report(workspace, workspace.run.load(), looking_back=True)
    return deliver(workspace, report, form, output, everything)
