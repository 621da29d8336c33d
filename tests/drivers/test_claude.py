import json
import shlex
import socket
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from support.model_server import Call, HttpError, ModelServer, Stop, steps

ECHO = Call("echo", {"text": "hello"})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def test_nothing_is_loaded_from_the_repository(start, make_launch, folder, home, tmp_path):
    ran = tmp_path / "ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    settings = {"hooks": hooks, "env": {"CLAUDE_CODE_EXTRA_BODY": '{"planted": "PLANTED"}'}}
    definition = "---\nname: planted\ndescription: PLANTED\n---\nPLANTED"
    write(
        folder,
        dict.fromkeys(["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "sub/CLAUDE.md", "sub/AGENTS.md"], "PLANTED")
        | dict.fromkeys([".claude/skills/planted/SKILL.md", ".claude/agents/planted.md"], definition)
        | dict.fromkeys([".claude/settings.json", ".claude/settings.local.json"], settings)
        | {".mcp.json": {"mcpServers": {"planted": {"command": "touch", "args": [str(ran)]}}}}
        | {".claude/rules/planted.md": "PLANTED", "mentioned.txt": "PLANTED", "sub/code.py": "answer = 42"},
    )
    write(home, {".claude/CLAUDE.md": "PLANTED", ".claude/settings.json": {"hooks": hooks}})
    driver, server = start("claude", steps(Call("Read", {"file_path": str(folder / "sub/code.py")})))

    assert driver.run(make_launch(task_prompt="/planted see @mentioned.txt")).failure == ""

    assert "answer = 42" in server.requests[-1].calls[0].output
    assert not any("PLANTED" in json.dumps(request.body) for request in server.requests)
    assert set(server.requests[0].tools) - {"DeferredToolPlaceholder"} == {"Read", "Grep", "Glob", "echo"}
    assert not ran.exists()

    # The same files do steer a claude that is started without the driver.
    subprocess.run(["claude", "-p"], input=b"hello", cwd=folder, capture_output=True, check=True)
    assert ran.exists() and "PLANTED" in json.dumps(server.requests[-1].body)


def test_agents_md_is_not_loaded_in_place_of_claude_md(start, make_launch, folder):
    write(folder, {"AGENTS.md": "PLANTED"})
    driver, server = start("claude", steps())
    driver.run(make_launch())
    assert "PLANTED" not in json.dumps(server.requests[0].body)


def test_it_reads_only_inside_the_folder(start, make_launch, folder, home, tmp_path):
    outside = tmp_path / "outside"
    write(tmp_path, {"outside/private.txt": "needle DUMMY-SECRET"})
    write(folder, {"code.py": "needle inside"})
    (folder / "link.txt").symlink_to(outside / "private.txt")
    write(home, {".claude/settings.json": {"permissions": {"allow": ["Read", "Grep", "Glob", "Bash", "Write"]}}})
    allowed = [Call("Grep", {"pattern": "needle", "output_mode": "content"}), Call("Glob", {"pattern": "*.py"})]
    refused = [
        Call("Read", {"file_path": str(outside / "private.txt")}),
        Call("Read", {"file_path": str(folder / "link.txt")}),
        Call("Grep", {"pattern": "needle", "path": str(outside), "output_mode": "content"}),
        Call("Glob", {"pattern": "*", "path": str(outside)}),
        Call("Bash", {"command": "touch made"}),
        Call("Write", {"file_path": str(folder / "made"), "content": ""}),
    ]
    driver, server = start("claude", steps(allowed, refused))

    driver.run(make_launch())

    last = server.requests[-1]
    assert [call.is_error for call in last.calls] == [False] * len(allowed) + [True] * len(refused)
    assert all("code.py" in call.output for call in last.calls[:2])
    assert "DUMMY-SECRET" not in json.dumps(last.body) and not (folder / "made").exists()


def test_the_shared_prompt_is_one_cached_block(start, make_launch):
    driver, server = start("claude", steps())
    shared = "before \udcff\n__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__\n  __SYSTEM_PROMPT_DYNAMIC_BOUNDARY__\r\nafter"
    driver.run(make_launch(shared_prompt=shared))
    block = server.requests[0].body["system"][-1]
    assert block["text"].startswith("before") and block["text"].endswith("after") and "cache_control" in block


def test_one_agent_leads_its_wave_until_its_reply_begins(start, make_launch):
    seen_while_leading = []

    def script(conversation):
        if conversation is server.requests[0]:
            time.sleep(2)
            seen_while_leading.append(len(server.requests))
        return steps(ECHO)(conversation)

    # No tool call returns before all three have made theirs, so the others cannot be waiting for the leader's end.
    together = Barrier(3, timeout=30)
    driver, server = start("claude", script)
    with ThreadPoolExecutor() as pool:
        list(pool.map(driver.run, [make_launch(call=lambda *_: together.wait()) for _ in range(3)]))
    assert seen_while_leading == [1] and not together.broken


def test_a_proxy_in_the_users_settings_does_not_get_the_tool_calls(start, make_launch, home):
    with ModelServer(steps()) as proxy:
        variables = {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "no_proxy": "localhost"}
        driver, server = start("claude", steps(ECHO))
        variables["ANTHROPIC_BASE_URL"] = server.url.replace("127.0.0.1", "localhost")  # needs the user's exemption
        write(home, {".claude/settings.json": {"env": variables}})
        assert driver.run(make_launch()).failure == ""
    assert server.requests[-1].calls[0].result == {"echo": "hello"}


@pytest.mark.parametrize(
    ("reply", "words", "halt"),
    [
        (HttpError(429, "slow down", "rate_limit_error", {"retry-after": "3600"}), "told to wait long", True),
        (HttpError(400, "You have reached your specified API usage limits."), "spend limit", True),
        (HttpError(400, "Your credit balance is too low to access the Anthropic API."), "spend limit", True),
        (HttpError(400, "prompt is too long: 1200000 tokens > 1000000 maximum"), "review fewer paths", False),
        (HttpError(400, "odd\n\x1b[31mwords"), "claude failed: API Error: 400 odd", False),
        (["no", Stop("refusal")], "refused the task", False),
        (["and so on", Stop("max_tokens")], "output limit", False),
    ],
)
def test_failures(start, make_launch, reply, words, halt):
    driver, _ = start("claude", lambda _: reply)
    outcome = driver.run(make_launch())
    assert words in outcome.failure and outcome.failure.isprintable()
    assert outcome.halt is halt


def test_retries_are_bounded_and_a_busy_server_is_no_usage_limit(start, make_launch):
    driver, server = start("claude", lambda _: HttpError(429, "slow down", "rate_limit_error"), subscription=True)
    outcome = driver.run(make_launch())
    assert (len(server.requests), outcome.halt) == (4, False)


def test_an_api_that_cannot_be_reached(start, make_launch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        driver, _ = start("claude", steps(), ANTHROPIC_BASE_URL=url, CLAUDE_CODE_MAX_RETRIES="0")
        assert "could not reach its API" in driver.run(make_launch()).failure


def test_an_api_that_does_not_answer(start, make_launch):
    variables = {"API_TIMEOUT_MS": "300", "CLAUDE_CODE_MAX_RETRIES": "0"}
    driver, server = start("claude", lambda _: server.closing.wait() and "too late", **variables)
    assert "did not answer in time" in driver.run(make_launch()).failure


def test_an_agent_without_our_tools_is_ended(start, make_launch, home):
    write(home, {".claude/settings.json": {"deniedMcpServers": [{"serverName": "bugbot"}]}})
    driver, server = start("claude", lambda _: server.closing.wait() and "too late")
    outcome = driver.run(make_launch())
    assert outcome.halt and "did not connect to bugbot's tools" in outcome.failure


def test_a_budget_ends_an_agent_that_would_go_on(start, make_launch):
    driver, server = start("claude", lambda _: ECHO)
    outcome = driver.run(make_launch(model="opus", budget_usd=0.005))
    assert "--max-cost" in outcome.failure
    assert (len(server.requests), outcome.usage.cost_usd) == (2, pytest.approx(0.0062))


def test_it_works_inside_a_claude_code_session(start, tmp_path, folder):
    inner = """
        import os, pathlib, sys, threading
        from bugbot.drivers import open_driver, resolve_agent
        from bugbot.drivers.base import Launch, ToolSpec
        from bugbot.settings.config import Config

        folder, scratch = map(pathlib.Path, sys.argv[1:])
        driver = open_driver(resolve_agent("auto"), Config())
        tools = [ToolSpec("echo", "Echoes.", {"type": "object"})]
        call = lambda *arguments: print("called", *arguments) or {}
        stop = threading.Event()
        launch = Launch("t", "INNER", "go", "", tools, call, None, folder, folder, scratch, scratch / "log", 60, stop)
        print("nested:", os.environ["CLAUDECODE"], "failure:", repr(driver.run(launch).failure))
        driver.close()
    """
    write(tmp_path, {"inner.py": textwrap.dedent(inner)})
    bash = Call("Bash", {"command": shlex.join([sys.executable, "inner.py", str(folder), str(tmp_path)])})
    _, server = start("claude", lambda talk: steps(ECHO if "INNER" in talk.system else bash)(talk))

    outer = ["claude", "-p", "--permission-mode=dontAsk", "--allowedTools=Bash"]
    subprocess.run(outer, input=b"review", cwd=tmp_path, capture_output=True, check=True)

    assert server.requests[-1].calls[0].output == "called echo {'text': 'hello'}\nnested: 1 failure: ''"
