import json

import click

from bugbot.agents import host_tasks
from bugbot.cli.main import repository
from bugbot.state.store import NoRun, Run
from bugbot.workspace import Workspace


@click.command("tasks")
def command() -> None:
    """Print, as JSON, the tasks that wait for an agent under --agent host."""
    try:
        tasks = host_tasks(Workspace(Run.latest(repository())))
    except NoRun:
        tasks = []
    click.echo(json.dumps(tasks, indent=2))
