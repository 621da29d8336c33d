import json
import sys

import click

from bugbot.cli.main import repository
from bugbot.errors import EXIT_USAGE
from bugbot.state.store import Run
from bugbot.text import decode
from bugbot.tools.dispatch import MAX_CALL_BYTES, Answer, call_tool
from bugbot.workspace import Workspace


@click.command("tool")
@click.argument("task")
@click.argument("name")
def command(task: str, name: str) -> int:
    """Make one tool call for a task: JSON arguments on stdin, a JSON answer on stdout. Exits 2 if it is refused."""
    workspace = Workspace(Run.of_task(repository(), task))
    data = b"" if name == "brief" or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_CALL_BYTES + 1)
    answer: Answer | list[Answer]
    try:
        arguments = json.loads(decode(data).strip() or "{}", strict=False)  # models put raw newlines into strings
    except (ValueError, RecursionError) as error:
        answer = {"error": f"the arguments must be JSON of at most {MAX_CALL_BYTES:,} bytes: {error}"}
    else:
        answer = call_tool(workspace, task, name, arguments)
    click.echo(json.dumps(answer))
    return EXIT_USAGE if isinstance(answer, dict) and "error" in answer else 0
