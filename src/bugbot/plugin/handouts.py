"""Tasks in the hands of the conversation's subagents, and the caps on handing them out."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from bugbot.agents import MAX_ATTEMPTS, agent_for
from bugbot.change.git import Repository
from bugbot.drivers import default_model
from bugbot.errors import UsageError
from bugbot.plugin.tickets import Ticket
from bugbot.settings.config import Config

SUBAGENT = "bugbot:worker"
MAX_AT_ONCE = 14  # Claude Code cuts the middle out of a long output
MODEL_FAMILIES = ("opus", "sonnet", "haiku", "fable")  # all that Claude Code's Agent tool accepts


class Handouts(msgspec.Struct):
    tickets: list[str] = []
    expire: float = 0
    attempts: dict[str, int] = {}  # by task

    def why_not(self, tasks: Sequence[dict[str, Any]], config: Config, seconds_spent: float) -> str:
        """Why the run ends here, or nothing."""
        if seconds_spent > config.max_minutes * 60:
            return f"the cap of {config.max_minutes:g} minutes was reached (--max-minutes)"
        for task in tasks:
            if self.attempts.get(task["id"], 0) >= MAX_ATTEMPTS:
                return f"{MAX_ATTEMPTS} subagents ended without finishing {task['id']}"
        return ""

    def issue(self, repo: Repository, tasks: Sequence[dict[str, Any]], config: Config) -> list[str]:
        """For the first tasks, the arguments of the Agent tool, as a line of JSON."""
        self.expire = time.monotonic() + config.agent_minutes * 60
        rows = []
        for task in tasks[: min(config.jobs, MAX_AT_ONCE)]:
            ticket = Ticket.issue(repo, task["id"])
            self.tickets.append(ticket.name)
            self.attempts[ticket.task] = self.attempts.get(ticket.task, 0) + 1
            row = {
                "subagent_type": SUBAGENT,
                "description": f"bugbot {task['role']}, round {task['round']}",
                "model": model_for(config, task["role"]),
                "prompt": f"repository: {repo.root}\nticket: {ticket.name}",
            }
            rows.append(json.dumps(row))
        return rows

    def valid(self, repo: Repository) -> list[Ticket]:
        found = []
        for name in self.tickets:
            with suppress(UsageError):
                found.append(Ticket.named(repo, name))
        return found

    def at_work(self, repo: Repository) -> list[str]:
        """The tasks whose subagents may still finish them."""
        if time.monotonic() > self.expire or not (tickets := self.valid(repo)):
            return []
        tasks = tickets[0].run.load().tasks
        return [ticket.task for ticket in tickets if tasks[ticket.task].status == "waiting"]

    def take_back(self, repo: Repository) -> None:
        for ticket in self.valid(repo):
            ticket.revoke()
        self.tickets = []


def model_for(config: Config, role: str) -> str | None:
    """The family of the role's model. Another vendor's model gives way to the default, so that a verifier still differs
    from the fixer."""
    wanted = str(agent_for(config, role)[1]).lower()
    family = next((name for name in MODEL_FAMILIES if name in wanted), None)
    return family or default_model("host", role, model_for(config, "fixer") if role == "verifier" else None)
