import json
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from bugbot.change.git import Repository
from bugbot.errors import EXIT_USAGE, UsageError
from bugbot.plugin.subagent import answer
from bugbot.plugin.tickets import Ticket


class TicketCall(msgspec.Struct, forbid_unknown_fields=True):
    repository: str
    ticket: str
    name: str
    arguments: Any = {}


@click.command("ticket", hidden=True)
def command() -> int:
    """Make one call for a subagent of the Claude Code plugin: JSON on stdin, and a JSON string on stdout."""
    try:
        call = msgspec.json.decode(sys.stdin.buffer.read(), type=TicketCall)
    except ValueError as error:
        raise UsageError(f"{error}; send `repository`, `ticket`, `name`, and the rest inside `arguments`") from None
    if not Path(call.repository).is_dir():
        raise UsageError(f"there is no folder {call.repository!r}; copy `repository` exactly from your prompt")
    ticket = Ticket.named(Repository.find(Path(call.repository)), call.ticket)
    text, refused = answer(ticket, call.name, call.arguments)
    click.echo(json.dumps(text.encode(errors="replace").decode()))  # no lone surrogates
    return EXIT_USAGE if refused else 0
