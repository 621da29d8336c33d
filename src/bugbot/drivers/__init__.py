"""Drivers start one fresh agent for one task. This module chooses among them, and imports them late."""

from pathlib import Path

from bugbot.drivers.base import Driver
from bugbot.errors import UsageError
from bugbot.settings.config import AgentName, Config


def resolve_agent(name: AgentName) -> str:
    return "none" if name == "auto" else name


def open_driver(name: str, config: Config) -> Driver:
    if name == "command":
        from bugbot.drivers.command import CommandDriver

        return CommandDriver(config.agent_command, Path.cwd())
    raise UsageError(f"there is no driver for the agent {name!r}: use claude, codex or command")


def default_model(agent: str, role: str, fixer_model: str | None = None) -> str | None:
    """The model for a role when the user names none. None leaves the choice to the agent."""
    if agent in ("claude", "host"):
        fixer_is_opus = "opus" in (fixer_model or "opus").lower()
        return "sonnet" if role == "verifier" and fixer_is_opus else "opus"
    return None


def agent_status() -> list[str]:
    return []
