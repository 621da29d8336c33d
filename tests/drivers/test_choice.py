import subprocess
import sys

import pytest
from support.model_server import steps

from bugbot.drivers import agent_status, default_model, resolve_agent
from bugbot.errors import UsageError


def test_auto_takes_the_first_cli_that_is_logged_in(start, monkeypatch):
    start("claude", steps())
    assert resolve_agent("auto") == "claude"
    claude, codex = agent_status()
    assert claude.startswith("claude: 2.") and claude.endswith(", logged in")
    assert codex.startswith("codex: codex-cli 0.") and codex.endswith("not logged in (run `codex login`)")

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert (resolve_agent("auto"), resolve_agent("claude")) == ("none", "claude")

    subprocess.run(["codex", "login", "--with-api-key"], input=b"dummy", capture_output=True, check=True)
    assert resolve_agent("auto") == "codex"


def test_with_no_cli_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [resolve_agent(name) for name in ("auto", "host", "command", "none")] == ["none", "host", "command", "none"]
    assert [line.partition(" (")[0] for line in agent_status()] == ["claude: not installed", "codex: not installed"]
    assert default_model("codex", "verifier") is None
    for name in ("claude", "codex"):
        with pytest.raises(UsageError, match=f"{name} is not on PATH"):
            resolve_agent(name)


@pytest.mark.parametrize("agent", ["claude", "host"])
@pytest.mark.parametrize(
    ("fixer", "verifier"),
    [
        (None, "sonnet"),
        ("opus[1m]", "sonnet"),
        ("us.anthropic.claude-opus-5-6", "sonnet"),
        ("claude-sonnet-5-6", "opus"),
        ("gpt-6.3-astra", "opus"),
    ],
)
def test_the_verifier_is_never_the_fixers_model(agent, fixer, verifier):
    assert default_model(agent, "verifier", fixer) == verifier
    assert default_model(agent, "fixer") == default_model(agent, "a-later-role", fixer) == "opus"


def test_the_drivers_import_no_server():
    code = "import sys, bugbot.drivers.claude, bugbot.drivers.codex; print({'mcp', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
