"""The pinned `claude` and `codex`, and an environment in which they can reach only a scripted model.

Never the developer's own copies, settings or login: use `environment` as the whole environment, not on top of yours.
"""

import os
import shutil
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[1] / "agent-clis" / "node_modules"

CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def program(name):
    """The path of our copy of `claude` or `codex`. Without it a test skips, but fails in CI."""
    if not (PACKAGES / ".installed").exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("the agent CLIs are not installed: run scripts/install-agent-clis")
    return PACKAGES / ".bin" / name


def environment(home, server, *, subscription=False):
    """All the variables for a process that starts either CLI. Writes their settings into the scratch `home`."""
    for folder in ("bin", "tmp", ".claude", ".codex"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    # Node's own folder stays off the PATH, since it may hold the developer's CLIs.
    for name, target in {"claude": program("claude"), "codex": program("codex"), "node": shutil.which("node")}.items():
        if not (home / "bin" / name).exists():
            (home / "bin" / name).symlink_to(target)
    (home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=server.url))
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(home / "bin"), "/usr/bin", "/bin"]),
        "TMPDIR": str(home / "tmp"),
        "LANG": "C.UTF-8",
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_OAUTH_TOKEN" if subscription else "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "SCRIPTED_MODEL_KEY": "dummy",
    }


def replace_environment(monkeypatch, env):
    """For tests that call a driver in their own process."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
