"""The settings, with their defaults. Team settings come from the base commit, user settings from the user alone."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]
AgentName = Literal["auto", "claude", "codex", "host", "command", "none"]


class Section(Struct, forbid_unknown_fields=True, kw_only=True):
    """A part of a settings file. A misspelt key is an error, never ignored."""


class Project(Section, kw_only=True):
    """How the code under one path is prepared and tested. All of it runs inside the sandbox."""

    setup: str | None = None
    test: str | None = None
    services: list[str] = []
    env: dict[str, str] = {}


class Scope(Section, kw_only=True):
    """Where fixers may write, as gitignore patterns. An empty `allow` allows all; `deny` wins."""

    allow: list[str] = []
    deny: list[str] = []


class TeamConfig(Project, kw_only=True):
    """What `.bugbot/config.yaml` may set."""

    paths: dict[str, Project] = {}
    exclude: list[str] = []
    scope: Scope = field(default_factory=Scope)
    hunters: Positive | None = None
    fail_on: Literal["high", "critical"] = "high"
    max_rounds: Positive = 12
    max_minutes: Amount = 90
    max_cost: Amount = 50
    agent_minutes: Amount = 30
    test_minutes: Amount = 15
    proof_seconds: Amount = 60
    behaviour_seconds: Annotated[float, Meta(ge=0)] = 30


class RoleAgent(Section, kw_only=True):
    agent: Literal["claude", "codex", "command"] | None = None
    model: str | None = None


class SandboxConfig(Section, kw_only=True):
    backend: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"] = "auto"
    read: list[str] = []
    memory_mb: Positive = 4096


class Config(TeamConfig, kw_only=True):
    """All settings. Those added here widen the sandbox or name a program, so only the user may set them."""

    agent: AgentName = "auto"
    agent_command: str | None = None
    model: str | None = None
    roles: dict[str, RoleAgent] = {}
    jobs: Positive = 7
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
