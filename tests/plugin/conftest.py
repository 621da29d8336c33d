import json

import pytest


class Conversation:
    """Makes the calls that a Claude Code conversation and its subagents would."""

    def __init__(self, repo):
        self.repo = repo

    def drive(self, *words):
        return self.repo.bugbot("drive", *words)

    def subagents(self, result):
        return [json.loads(line) for line in result.out.splitlines() if line.startswith("{")]

    def tickets(self, *flags):
        return [ticket_in(row) for row in self.subagents(self.drive("review", "--agent", "host", *flags))]

    def call(self, ticket, name, **arguments):
        call = {"repository": str(self.repo.path), "ticket": ticket, "name": name, "arguments": arguments}
        result = self.repo.bugbot("ticket", stdin=json.dumps(call))
        result.out = result.out and result.json
        return result


def ticket_in(row):
    return row["prompt"].rpartition("ticket: ")[2]


@pytest.fixture
def conversation(harmless, user_config, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    user_config("hunters: 2")
    conversation = Conversation(harmless)
    yield conversation
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    conversation.drive("--stop")
