"""Whole reviews through the real `claude` and `codex`, whose model is scripted."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from end_to_end.model_cast import ONE_BUG, cast, role_in
from support import agent_clis, model_server, repos
from support.cast import EMPTY_MEAN, LOW_CLAMP
from support.model_server import HttpError, ModelServer, usage_limit

TITLES = {EMPTY_MEAN.title, LOW_CLAMP.title}


class User:
    def __init__(self, home, server):
        self.home, self.server = home, server

    def review(self, repo, *flags, config="", subscription=False):
        env = agent_clis.environment(self.home, self.server, subscription=subscription) | {"TZ": "UTC"}
        file = self.home / ".config/bugbot/config.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"hunters: 1\nbehaviour_seconds: 0\n{config}")
        return repo.spawn("review", *flags, env=env | {"CLAUDE_CODE_MAX_RETRIES": "0"})

    def casting(self):
        return {(role_in(r.system), r.agent, r.model.split("-")[1]) for r in self.server.requests}


@pytest.fixture
def user(tmp_path):
    with ExitStack() as stack:
        yield lambda script: User(tmp_path / "home", stack.enter_context(ModelServer(script)))


def test_claude_finds_and_fixes_and_the_report_has_its_usage(buggy, user):
    user = user(cast)
    before = buggy.fingerprint()

    result = user.review(buggy, "--fix", "--format", "json")

    report = result.json
    assert (result.code, report["verdict"]) == (1, "BUGS_FOUND")
    assert {(row["title"], row["outcome"], row["fix"]) for row in report["findings"]} == {
        (title, "regression", "waiting") for title in TITLES
    }
    assert report["branch"] == {"name": "bugbot/change", "fixes": 2, "clean": True}
    assert user.casting() == {(role, "claude", "opus") for role in ("hunter", "judge", "fixer")} | {
        ("verifier", "claude", "sonnet")
    }
    usage, requests = report["usage"], user.server.requests
    assert usage["tool_calls"] == len(requests) - usage["agents"]  # an agent's last request gets no call
    assert usage["output_tokens"] == len(requests) * model_server.OUTPUT_TOKENS
    assert usage["cache_read_tokens"] == len(requests) * model_server.CACHE_READ_TOKENS
    prices = {"opus": 0.0031, "sonnet": 0.00155}  # of one scripted reply
    assert usage["cost_usd"] == pytest.approx(sum(prices[request.model.split("-")[1]] for request in requests))
    assert buggy.fingerprint() == before
    assert "ALL_CLEAN" in buggy.spawn("apply").out


def test_codex_completes_a_review(harmless, user):
    user = user(cast)

    result = user.review(harmless, "--agent", "codex", "--format", "json")

    report = result.json
    assert (result.code, report["verdict"]) == (0, "ALL_CLEAN")
    assert {request.agent for request in user.server.requests} == {"codex"}
    assert report["usage"]["output_tokens"] == len(user.server.requests) * model_server.OUTPUT_TOKENS
    assert harmless.spawn("verify").code == 0


def test_claude_fixes_while_codex_verifies(tmp_path, user):
    user = user(cast)
    repo = repos.calculator(tmp_path / "repo", ONE_BUG)

    report = user.review(repo, "--fix", "--format", "json", config="roles: {verifier: {agent: codex}}").json

    assert report["branch"] == {"name": "bugbot/change", "fixes": 1, "clean": True}
    agents = {(role, agent) for role, agent, _ in user.casting()}
    assert agents == {("hunter", "claude"), ("judge", "claude"), ("fixer", "claude"), ("verifier", "codex")}


def test_a_usage_limit_keeps_the_findings_and_the_run_resumes(buggy, user):
    reset = int(time.time()) + 7200

    def limited(conversation):
        proved = any(call.name == "prove" for call in conversation.calls)
        return usage_limit(reset) if proved else cast(conversation)

    user = user(limited)
    flags = ("--agent", "claude", "--jobs", "1")

    stopped = user.review(buggy, *flags, subscription=True)

    assert stopped.code in (1, 3)
    words = " ".join(stopped.out.split())
    assert f"resets at {datetime.fromtimestamp(reset, UTC):%H:%M UTC on %Y-%m-%d}" in words
    assert "To go on bugbot review --agent claude --jobs 1" in words
    assert sum(not request.calls for request in user.server.requests) == 1, "no agent starts after the limit"
    (kept,) = buggy.state.causes
    assert (kept.title, kept.outcome) == (EMPTY_MEAN.title, "regression")

    user.server.script = cast
    report = user.review(buggy, *flags, "--format", "json", subscription=True).json

    assert (report["verdict"], report["stopped"]) == ("BUGS_FOUND", "")
    assert {row["title"] for row in report["findings"]} == TITLES
    assert kept.id in [row["id"] for row in report["findings"]]
    assert [file["status"] for file in report["files"]] == ["reviewed"]


@pytest.mark.parametrize(("agent", "mend"), [("claude", "claude auth login"), ("codex", "codex login")])
def test_a_rejected_login_is_incomplete(harmless, user, agent, mend):
    user = user(lambda _: HttpError(401, "invalid key", "authentication_error"))

    result = user.review(harmless, "--agent", agent, "--format", "json")

    report = result.json
    assert (result.code, report["verdict"], report["usage"]["agents"]) == (3, "INCOMPLETE", 1)
    assert mend in report["stopped"]


def test_a_model_that_only_says_all_clean_gets_incomplete(buggy, user):
    result = user(lambda _: "ALL_CLEAN").review(buggy, "--format", "json")

    report = result.json
    assert (result.code, report["verdict"], report["receipt"]) == (3, "INCOMPLETE", None)
    assert report["usage"]["agents"] == 2
    assert any("without calling `finish`" in reason for gate in report["gates"] for reason in gate["reasons"])


def test_the_cost_cap_stops_launching_and_is_never_clean(harmless, user):
    result = user(cast).review(harmless, "--agent", "claude", "--max-cost", "0.001", "--format", "json")
    assert (result.code, result.json["verdict"], result.json["usage"]["agents"]) == (3, "INCOMPLETE", 1)
    assert "--max-cost" in result.json["stopped"]
