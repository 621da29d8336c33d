"""A ticket lets one subagent act for one task. Task ids differ by a digit; a ticket cannot be hit by mistake."""

import re
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

from bugbot.change.git import Repository
from bugbot.errors import UsageError
from bugbot.state.store import Run

FORM = re.compile(r"([\w-]{1,100})\.[0-9a-f]{10}", re.ASCII)


@dataclass(frozen=True)
class Ticket:
    run: Run
    name: str  # the task's id, a dot, and a random key

    @classmethod
    def issue(cls, repo: Repository, task: str) -> "Ticket":
        ticket = cls(Run.of_task(repo, task), f"{task}.{secrets.token_hex(5)}")
        ticket.folder.mkdir(parents=True)
        return ticket

    @classmethod
    def named(cls, repo: Repository, name: str) -> "Ticket":
        if found := FORM.fullmatch(name):
            ticket = cls(Run(repo, found[1].rpartition("-")[2]), name)
            if ticket.folder.is_dir():
                return ticket
        raise UsageError("this ticket is not valid; copy it exactly from your prompt, and if you did, stop here")

    @property
    def task(self) -> str:
        return self.name.partition(".")[0]

    @property
    def folder(self) -> Path:
        """It holds the pages of the brief, and exists while the ticket is valid."""
        return self.run.folder / "tickets" / self.name

    def revoke(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
