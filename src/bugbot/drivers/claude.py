"""The `claude` driver: Claude Code, headless, with nothing loaded from the reviewed files."""

import json
from pathlib import Path

import msgspec

from bugbot.drivers.base import Launch, Outcome
from bugbot.drivers.child import agent_environment, exit_failure, keep_log, run_agent, write_private
from bugbot.drivers.claude_stream import ClaudeStream
from bugbot.drivers.tool_access import MAX_RESULT_CHARACTERS, SERVER_NAME, Access, bypass_proxy, release, tool_access
from bugbot.drivers.waves import Waves

# Claude Code cuts the system prompt in two at a line that holds only this, and the text under review may have one.
_CACHE_BOUNDARY = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"
# The request opens with a fingerprint of the user prompt's first characters: keep them equal, or no prefix is shared.
_TASK_HEADING = "# The task that is yours alone\n\n"

_FLAGS = [
    "--print",
    "--setting-sources=user",  # the user's login and gateway; never the repository's settings
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--tools=Read,Grep,Glob",  # allowing these by name would let them out of the working directory
    f"--allowedTools=mcp__{SERVER_NAME}",
    "--permission-mode=dontAsk",
    "--no-session-persistence",
    "--effort=high",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
]
_SETTINGS = {
    "disableAllHooks": True,
    "crossSessionInbound": "refuse",
    "permissions": {"blockReadsOutsideWorkingDirectories": True},
}
_FIXED_VARIABLES = {
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a prompt inlines that file, from anywhere
    "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "0",  # wait for a slow tool
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "20000",
    "MAX_MCP_OUTPUT_TOKENS": str(MAX_RESULT_CHARACTERS),
}
_DEFAULT_VARIABLES = {
    "CLAUDE_CODE_MAX_RETRIES": "3",  # its own ten take three minutes
    "CLAUDE_CODE_PROMPT_CACHE_TTL": "5m",
}


class ClaudeDriver:
    def __init__(self, program: str) -> None:
        self._program = program
        self._waves = Waves()

    def run(self, launch: Launch) -> Outcome:
        env = _DEFAULT_VARIABLES | agent_environment()
        fixed = _FIXED_VARIABLES | bypass_proxy(env | _user_variables(env))
        fixed["MCP_TOOL_TIMEOUT"] = str(round(launch.seconds * 1000))
        fixed["TMPDIR"] = str(launch.scratch)  # a claude that is killed leaves files there
        with tool_access(self, launch) as access, self._waves.turn(launch) as reply_began:
            stream = ClaudeStream(reply_began, may_retry=env["CLAUDE_CODE_MAX_RETRIES"] != "0")
            finished = run_agent(
                launch,
                [self._program, *_FLAGS, *_task_flags(launch, access, fixed)],
                cwd=launch.folder,
                env=env | fixed,
                prompt=_TASK_HEADING + launch.task_prompt,
                on_line=stream.read,
                must_stop=lambda _: stream.lacks_tools,
            )
        keep_log(launch, b"\n".join(stream.transcript))
        return stream.outcome(exit_failure("claude", finished, launch))

    def close(self) -> None:
        release(self)


class _UserSettings(msgspec.Struct):
    env: dict[str, str | float | bool] = {}


def _user_variables(env: dict[str, str]) -> dict[str, str]:
    """What the user's settings add to the environment. Ours replace them, and must keep their proxy exemptions."""
    path = Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    try:
        settings = msgspec.json.decode(path.read_bytes(), type=_UserSettings)
    except (OSError, ValueError):
        return {}
    return {name: str(value) for name, value in settings.env.items()}


def _task_flags(launch: Launch, access: Access, variables: dict[str, str]) -> list[str]:
    server = {
        "type": "http",
        "url": access.url,
        "headers": {"Authorization": f"Bearer {access.token}"},
        "alwaysLoad": True,  # connect before the first request, and do not hide the tools behind a search
    }
    files = {
        "system-prompt-file": launch.shared_prompt.replace(_CACHE_BOUNDARY, _CACHE_BOUNDARY + "\N{ZERO WIDTH SPACE}"),
        "mcp-config": json.dumps({"mcpServers": {SERVER_NAME: server}}),
        "settings": json.dumps(_SETTINGS | {"env": variables}),  # the user's settings outrank the environment
    }
    flags = [f"--{flag}={write_private(launch.scratch / flag, text)}" for flag, text in files.items()]
    if launch.model:
        flags.append(f"--model={launch.model}")
    if launch.budget_usd is not None:
        flags.append(f"--max-budget-usd={max(launch.budget_usd, 0.0001):.4f}")  # it refuses zero
    return flags
