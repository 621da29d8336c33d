"""Drivers start one fresh agent for one task. This module chooses among them, and imports them late."""

import os
import shutil
from pathlib import Path

from bugbot.drivers.base import Driver
from bugbot.drivers.child import ask_cli, one_line
from bugbot.errors import UsageError
from bugbot.settings.config import AgentName, Config
from bugbot.text import decode

# The CLIs, in the order in which `auto` tries them.
_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
_LOGIN = {"claude": "claude auth login", "codex": "codex login"}


def resolve_agent(name: AgentName) -> str:
    if name == "auto":
        return next((cli for cli in _PACKAGES if _is_logged_in(cli)), "none")
    if name in _PACKAGES:
        _require(name)
    return name


def open_driver(name: str, config: Config) -> Driver:
    if name == "claude":
        from bugbot.drivers.claude import ClaudeDriver

        return ClaudeDriver(_require(name))
    if name == "codex":
        from bugbot.drivers.codex import CodexDriver

        return CodexDriver(_require(name))
    if name == "command":
        from bugbot.drivers.command import CommandDriver

        return CommandDriver(config.agent_command, Path.cwd())
    raise UsageError(f"there is no driver for the agent {name!r}: use claude, codex or command")


def default_model(agent: str, role: str, fixer_model: str | None = None) -> str | None:
    """The model for a role when the user names none. None leaves the choice to the agent."""
    if agent in ("claude", "host"):
        fixer_may_be_opus = fixer_model in (None, "default", "best") or "opus" in str(fixer_model).lower()
        return "sonnet" if role == "verifier" and fixer_may_be_opus else "opus"
    if agent == "codex" and role == "verifier" and (program := _find(agent)):
        from bugbot.drivers.codex import another_model

        return another_model(program, fixer_model)
    return None


def agent_status() -> list[str]:
    """One line for each agent CLI."""
    return [f"{cli}: {_status(cli)}" for cli in _PACKAGES]


def _status(cli: str) -> str:
    program = _find(cli)
    if not program:
        return f"not installed (npm install -g {_PACKAGES[cli]})"
    answer = ask_cli(program, "--version")
    version = one_line(decode(answer.output).strip().rpartition("\n")[2])
    if answer.exit_code:
        return f"{program} does not run: {version}"
    return f"{version}, " + ("logged in" if _is_logged_in(cli) else f"not logged in (run `{_LOGIN[cli]}`)")


def _find(cli: str) -> str | None:
    found = shutil.which(cli)
    return found and os.path.abspath(found)


def _require(cli: str) -> str:
    if program := _find(cli):
        return program
    raise UsageError(f"{cli} is not on PATH: install it (npm install -g {_PACKAGES[cli]}), or choose another --agent")


def _is_logged_in(cli: str) -> bool:
    program = _find(cli)
    if not program:
        return False
    if cli == "claude":
        return ask_cli(program, "auth", "status").exit_code == 0
    # `codex exec` takes this key, though `codex login status` does not count it.
    return bool(os.environ.get("CODEX_API_KEY")) or ask_cli(program, "login", "status").exit_code == 0
