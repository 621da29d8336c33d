"""What holds for the real `claude` and the real `codex` alike."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
from support.model_server import Call, HttpError, ModelServer, steps, usage_limit

from bugbot.drivers.base import Usage

pytestmark = pytest.mark.parametrize("agent", ["claude", "codex"])

ECHO = Call("echo", {"text": "héllo"})


def test_tool_calls_arrive_and_usage_is_reported(agent, start, make_launch):
    driver, server = start(agent, steps([ECHO, Call("echo", {})], Call("echo", {"text": "again"})))
    launch = make_launch(model={"claude": "sonnet", "codex": "gpt-6.2-sol"}[agent])

    outcome = driver.run(launch)

    assert (outcome.failure, outcome.halt) == ("", False)
    last = server.requests[-1]
    assert [call.result for call in last.calls] == [{"echo": "héllo"}, {"error": "echo needs text"}, {"echo": "again"}]
    assert [call.is_error for call in last.calls] == [False, agent == "claude", False]
    assert "SHARED PROMPT" in last.system and "DO task-1" in last.user and launch.model in last.model
    assert "SHELL HELP" not in last.system + last.user
    cost = pytest.approx(3 * 0.00155) if agent == "claude" else 0
    assert outcome.usage == Usage(
        input_tokens=300, cache_read_tokens=6000, cache_write_tokens=900, output_tokens=120, cost_usd=cost
    )
    assert "héllo" in launch.log.read_text()


def test_parallel_tasks_share_a_prefix_but_not_their_tools(agent, start, make_launch):
    driver, server = start(agent, steps(ECHO))
    shared = "the diff\n__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__\nmore of the diff"
    launches = [
        make_launch(shared_prompt=shared, task_prompt=name * 30, call=lambda *_, name=name: {"for": name})
        for name in "abc"
    ]

    with ThreadPoolExecutor() as pool:
        assert [outcome.failure for outcome in pool.map(driver.run, launches)] == [""] * 3

    def prefix(body):
        if agent == "claude":
            return json.dumps([body["tools"], body["system"]])
        return json.dumps([item | {"id": ""} for item in body["input"] if item.get("role") == "developer"])

    (common,) = {prefix(request.body) for request in server.requests}
    assert "the diff" in common and "more of the diff" in common and "Answers with its text." in common
    answered = [request for request in server.requests if request.calls]
    assert len(answered) == 3
    assert all(request.calls[0].result["for"] * 30 in request.user for request in answered)


def test_a_long_answer_reaches_the_model_whole(agent, start, make_launch):
    driver, server = start(agent, steps(ECHO))
    answer = {"lines": [f"line {number} of the output" for number in range(8000)]}
    driver.run(make_launch(call=lambda *_: answer))
    assert server.requests[-1].calls[0].result == answer


@pytest.mark.heavy
def test_a_tool_call_may_take_minutes(agent, start, make_launch):
    driver, server = start(agent, steps(ECHO))
    outcome = driver.run(make_launch(seconds=600, call=lambda *_: time.sleep(320) or {"slow": True}))
    assert outcome.failure == ""
    assert server.requests[-1].calls[0].result == {"slow": True}


def test_prose_alone_ends_normally_and_calls_nothing(agent, start, make_launch):
    driver, server = start(agent, lambda _: "ALL_CLEAN")
    called = []
    outcome = driver.run(make_launch(call=lambda *call: called.append(call)))
    assert (outcome.failure, called, len(server.requests)) == ("", [], 1)


def test_the_token_is_on_no_command_line_and_in_no_log(agent, start, make_launch, monkeypatch):
    token = "token-that-this-test-knows"
    monkeypatch.setattr("secrets.token_urlsafe", lambda _: token)
    driver, _ = start(agent, steps(ECHO))
    seen = []

    def look(*_):
        seen.append(subprocess.check_output(["ps", "-A", "-ww", "-o", "args"]))
        return {}

    launch = make_launch(call=look)
    driver.run(launch)
    assert launch.scratch.parent.name.encode() in seen[0]
    assert token.encode() not in seen[0] + launch.log.read_bytes()


def test_tool_calls_do_not_go_through_a_proxy(agent, start, make_launch, home, monkeypatch):
    with ModelServer(lambda _: "this proxy answers 404 to whatever it is sent") as proxy:
        proxies = dict.fromkeys(["http_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], proxy.url)
        driver, server = start(agent, steps(ECHO), NO_PROXY="example.invalid", **proxies)
        assert driver.run(make_launch()).failure == ""
    assert server.requests[-1].calls[0].result == {"echo": "héllo"}


@pytest.mark.parametrize(
    ("error", "words", "halt"),
    [
        (HttpError(401, "bad key", "authentication_error"), "login`", True),
        (HttpError(404, "no such model", "not_found_error"), "check --model", True),
        (HttpError(429, "slow down", "rate_limit_error"), "rate limited", False),
        (HttpError(529, "Overloaded", "overloaded_error"), "529", False),
    ],
    ids=lambda value: getattr(value, "status", ""),
)
def test_api_errors(agent, start, make_launch, error, words, halt):
    driver, _ = start(agent, lambda _: error, CLAUDE_CODE_MAX_RETRIES="1")
    outcome = driver.run(make_launch())
    assert words in outcome.failure and "\n" not in outcome.failure
    assert outcome.halt is halt


def test_a_usage_limit_halts_and_gives_the_local_reset_time(agent, start, make_launch, monkeypatch, request):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    resets_at = int(time.time()) + 7200
    driver, _ = start(agent, steps(ECHO, usage_limit(resets_at)), subscription=True, TZ="NPT-5:45")
    time.tzset()
    outcome = driver.run(make_launch())
    reset = datetime.fromtimestamp(resets_at, timezone(timedelta(hours=5, minutes=45)))
    assert outcome.halt and "usage" in outcome.failure
    assert (f"{reset:%H:%M}" if agent == "claude" else f"{reset:%-I:%M %p}") in outcome.failure
    assert outcome.usage.output_tokens == (40 if agent == "claude" else 0)


def test_not_logged_in_halts(agent, start, make_launch, monkeypatch):
    driver, server = start(agent, steps())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("SCRIPTED_MODEL_KEY")
    outcome = driver.run(make_launch())
    assert outcome.halt and "not logged in" in outcome.failure
    assert server.requests == []


def test_a_hang_ends_at_the_time_limit(agent, start, make_launch):
    driver, server = start(agent, lambda _: server.closing.wait() and "too late")
    outcome = driver.run(make_launch(seconds=2))
    assert "did not finish in 2 s" in outcome.failure and not outcome.halt


def test_stop_ends_the_agent_and_keeps_what_it_used(agent, start, make_launch, home):
    launch = make_launch(model="opus" if agent == "claude" else None)

    def script(conversation):
        if not conversation.calls:
            return ECHO
        launch.stop.set()
        return server.closing.wait() and "too late"

    driver, server = start(agent, script)
    outcome = driver.run(launch)
    assert "was stopped" in outcome.failure and not outcome.halt
    assert list((home / "tmp").iterdir()) == []
    if agent == "claude":  # codex states its usage only when it ends well
        assert (outcome.usage.output_tokens, outcome.usage.cost_usd) == (40, pytest.approx(0.0031))
