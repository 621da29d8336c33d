"""The `codex` driver: `codex exec` without its shell, started in an empty folder so that it finds no project."""

import json
import os
import re
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from bugbot.drivers.base import Launch, Outcome, Usage
from bugbot.drivers.child import agent_environment, ask_cli, exit_failure, keep_log, one_line, run_agent, write_private
from bugbot.drivers.tool_access import MAX_RESULT_CHARACTERS, SERVER_NAME, bypass_proxy, release, tool_access

_TOKEN_VARIABLE = "BUGBOT_MCP_TOKEN"
_NOTE = Path(__file__).with_name("codex_note.md")

_FLAGS = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--ignore-rules"]
# The shell and the image viewer read anywhere on the disk, and the shell would run reviewed code outside our sandbox.
_FEATURES_OFF = [
    *("shell_tool", "shell_snapshot", "view_image", "browser_use", "computer_use", "image_generation"),
    *("hooks", "plugins", "apps", "goals", "memories", "sleep_tool", "unbounded_connection_retries"),
]
_SETTINGS: dict[str, Any] = {
    # `--disable` would do the same, but fails on a name that a later version has dropped.
    **{f"features.{name}": False for name in _FEATURES_OFF},
    "approval_policy": "never",
    "project_root_markers": [],  # never look for a project above the empty folder
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "skills.include_instructions": False,
    "agents.enabled": False,
    "web_search": "disabled",
    "notify": [],
    "model_reasoning_effort": "high",
    "tool_output_token_limit": MAX_RESULT_CHARACTERS,
}
# Codex gives only a message for a failure: what it looks like, what it means, and whether other agents would meet it.
_FAILURES = [
    (r"usage limit|spend cap|quota exceeded|out of credits", "codex reached a usage or spend limit", True),
    (r"status 401|missing environment variable|sign in again", "codex is not logged in (run `codex login`)", True),
    (r"status 40[34]", "codex may not use this model, so check --model and the account", True),
    (r"status: 429", "codex is rate limited (fewer --jobs may help)", False),
    (r"", "codex failed", False),
]


class _Tokens(Struct):
    input_tokens: int = 0  # with those that the cache read or wrote
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class _Error(Struct):
    message: str = ""


class _Line(Struct):
    type: str
    usage: _Tokens = field(default_factory=_Tokens)
    error: _Error = field(default_factory=_Error)


class CodexDriver:
    def __init__(self, program: str) -> None:
        self._program = program

    def run(self, launch: Launch) -> Outcome:
        env = agent_environment()
        empty = launch.scratch / "empty"
        empty.mkdir(exist_ok=True)
        stream = CodexStream()
        with tool_access(self, launch) as access:
            finished = run_agent(
                launch,
                [self._program, *_FLAGS, *_task_flags(launch, access.url), "-"],
                cwd=empty,
                env=env | bypass_proxy(env) | {_TOKEN_VARIABLE: access.token},
                prompt=launch.task_prompt,
                on_line=stream.read,
            )
        keep_log(launch, finished.output)
        return stream.outcome(exit_failure("codex", finished, launch))

    def close(self) -> None:
        release(self)


class CodexStream:
    def __init__(self) -> None:
        self._tokens = _Tokens()
        self._error: _Error | None = None

    def read(self, raw: bytes) -> None:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # stderr is mixed in
            line = msgspec.json.decode(raw, type=_Line)
            if line.type == "turn.completed":
                self._tokens = line.usage
            elif line.type == "turn.failed":
                self._error = line.error

    def outcome(self, exit_failure: str) -> Outcome:
        tokens = self._tokens
        usage = Usage(
            input_tokens=tokens.input_tokens - tokens.cached_input_tokens - tokens.cache_write_input_tokens,
            cache_read_tokens=tokens.cached_input_tokens,
            cache_write_tokens=tokens.cache_write_input_tokens,
            output_tokens=tokens.output_tokens,
        )
        if self._error is None:
            return Outcome(usage, exit_failure)
        said = self._error.message
        meaning, halt = next((meaning, halt) for sign, meaning, halt in _FAILURES if re.search(sign, said, re.I))
        return Outcome(usage, one_line(f"{meaning}: {said}"), halt)


def another_model(program: str, model: str | None) -> str | None:
    """Codex's best model other than `model` (None: its default). None if `model` is not one of Codex's own."""
    listed = _listed_models(program)
    taken = model or _user_config().get("model") or next(iter(listed), None)
    return next((name for name in listed if name != taken), None) if taken in listed else None


@cache
def _listed_models(program: str) -> list[str]:
    """Best first. Model names change every few months, so ask the installed version for them."""
    output = ask_cli(program, "debug", "models", "--bundled").output
    try:
        models = json.loads(output[output.index(b"{") :])["models"]
        return [m["slug"] for m in sorted(models, key=lambda m: m["priority"]) if m["visibility"] == "list"]
    except (ValueError, KeyError):
        return []


def _user_config() -> dict[str, Any]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        return tomllib.loads((home / "config.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}  # codex itself says what is wrong with it


def _task_flags(launch: Launch, url: str) -> list[str]:
    ours = {
        "url": url,
        "bearer_token_env_var": _TOKEN_VARIABLE,
        "required": True,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred", "code_mode"],  # offer them as plain tools, not behind a search or a script
        "tool_timeout_sec": launch.seconds,
    }
    # Tables are merged into the user's, so their servers have to be turned off one by one.
    theirs = {name: {"enabled": False} for name in _user_config().get("mcp_servers", {})}
    settings = _SETTINGS | {
        "mcp_servers": theirs | {SERVER_NAME: ours},
        "model_instructions_file": str(write_private(launch.scratch / "instructions.md", launch.shared_prompt)),
        "developer_instructions": _NOTE.read_text(encoding="utf-8"),
    }
    flags = [f"--config={key}={_toml(value)}" for key, value in settings.items()]
    return [*flags, f"--model={launch.model}"] if launch.model else flags


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
