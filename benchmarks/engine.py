"""The engine's own speed, with no model: .venv/bin/python benchmarks/engine.py

Comparisons alternate their two sides within this one run, and every figure is a median.
"""

import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import repos
from support.cast import EMPTY_MEAN, Cast, review

from bugbot.drivers.mcp_server import McpServer
from bugbot.review.mode import ROLES
from bugbot.tools.dispatch import call_tool
from bugbot.workspace import Workspace

PEAK = """
import resource
from bugbot.cli.main import exit_code
exit_code()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(*actions: Callable[[], object], times: int = 21) -> list[float]:
    rows = [[timed(action) for action in actions] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def command(folder: Path, *argv: object, stdin: str = "") -> Callable[[], object]:
    return lambda: subprocess.run(
        list(map(str, argv)), cwd=folder, input=stdin, text=True, capture_output=True, check=True
    )


def receipts(folder: Path) -> None:
    repo = repos.calculator(folder / "receipt", repos.HARMLESS)
    remote = folder / "remote.git"
    repo.git("init", "-q", "--bare", str(remote))
    repo.git("remote", "add", "origin", str(remote))
    repo.git("push", "-q", "origin", "main")
    repo.commit({".pre-commit-config.yaml": "repos: []\n"})
    assert review(repo, Cast())["verdict"] == "ALL_CLEAN"
    repo.spawn("hook", "install")
    pushed = f"refs/heads/change {repo.git('rev-parse', 'HEAD')} refs/heads/change {'0' * 40}\n"
    pre_commit, verify, hook = medians(
        command(repo.path, sys.executable, "-m", "pre_commit", "run"),
        command(repo.path, *repos.BUGBOT, "verify"),
        command(repo.path, repo.path / ".git/hooks/pre-push", "origin", remote, stdin=pushed),
    )
    print(
        f"no-op pre-commit {pre_commit * 1000:.0f} ms; verify {verify / pre_commit:.2f}; hook {hook / pre_commit:.2f}"
    )


def module(number: int, changed: bool = False) -> str:
    return "".join(
        f"def step_{number}_{n}(value):\n    return value + {n + (changed and n < 25)}\n\n\n" for n in range(50)
    )


def large(path: Path, files: int, changed_files: int) -> repos.Repo:
    """Modules of 200 lines. Each changed one has 25 lines removed and 25 added."""
    repo = repos.Repo(path)
    repo.git("config", "gc.auto", "0")
    repo.commit({f"pkg{n // 100}/mod{n}.py": module(n) for n in range(files)})
    repo.git("gc", "-q")
    repo.git("checkout", "-qb", "change")
    repo.commit({f"pkg{n // 100}/mod{n}.py": module(n, changed=True) for n in range(changed_files)})
    return repo


def first_agent(repo: repos.Repo) -> float:
    """Seconds from the start of the command until an agent's process is running."""
    mark = repo.path.with_name("started")
    mark.unlink(missing_ok=True)
    argv = [*repos.BUGBOT, "review", "--agent-command", f"touch {mark}; sleep 600"]
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=repo.path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as runner:
        while not mark.exists():
            assert runner.poll() is None
            time.sleep(0.005)
        seconds = time.perf_counter() - started
        runner.terminate()
    return seconds


def start_up(repo: repos.Repo) -> tuple[float, float]:
    """The first start, and a second one after an edit."""
    rows = []
    for number in range(3):
        shutil.rmtree(repo.path / ".git/bugbot", ignore_errors=True)
        first = first_agent(repo)
        repo.write({"pkg0/mod0.py": module(0, changed=True) + f"EDIT = {number}\n"})
        rows.append((first, first_agent(repo)))
    return statistics.median(row[0] for row in rows), statistics.median(row[1] for row in rows)


def scaling(folder: Path) -> None:
    sizes = {"usual": (1000, 10), "ten times the files": (10_000, 10), "ten times the lines": (1000, 100)}
    for number, (label, size) in enumerate(sizes.items()):
        repo = large(folder / f"large{number}", *size)
        first, second = start_up(repo)
        shutil.rmtree(repo.path / ".git/bugbot")
        peak = command(repo.path, sys.executable, "-c", PEAK, "review", "--agent", "host")().stdout.split()[-1]
        print(f"{label} ({size[0]}, {size[1] * 50}): first agent in {first:.2f} s, then {second:.2f} s; {peak} MB")


def tool_calls(folder: Path, findings: int) -> None:
    repo = repos.calculator(folder / f"calls{findings}", repos.BUGGY)
    repo.write({f"mod{n}.py": module(n) for n in range(8)})
    Path(os.environ["XDG_CONFIG_HOME"], "bugbot/config.yaml").write_text("hunters: 8")
    tasks = [task["id"] for task in repo.bugbot("review", "--agent", "host", "--format", "json").json["tasks"]]
    workspace = Workspace(repo.run)

    def claim(number: int) -> dict[str, object]:
        place = {"file": f"mod{number % 8}.py", "line": number // 8 % 50 * 4 + 2, "angle": "any", "kind": "wrong"}
        return place | {"title": f"claim {number}", "detail": "word " * 80, "severity": "S1", "confidence": "C1"}

    for start in range(0, findings, 50):
        call_tool(
            workspace, tasks[start // 50 % 8], "report", [claim(n) for n in range(start, min(start + 50, findings))]
        )
    server, specs = McpServer(), [tool.spec for tool in ROLES["hunter"].tools]

    def agent(task: str, pause: float) -> list[float]:
        launch = mock.Mock(tools=specs, call=lambda name, arguments: call_tool(workspace, task, name, arguments))
        with server.grant(launch) as token:
            link, seconds = http.client.HTTPConnection(urlsplit(server.url).netloc), []
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            headers["Accept"] = "application/json, text/event-stream"
            time.sleep(pause * tasks.index(task) / 8)
            for number in range(10):
                params = {"name": "report", "arguments": claim(tasks.index(task) * 10 + number)}
                body = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
                started = time.perf_counter()
                link.request("POST", urlsplit(server.url).path, body, headers)
                assert b"nearby" in link.getresponse().read()
                seconds.append(time.perf_counter() - started)
                time.sleep(pause)
            return seconds

    with ThreadPoolExecutor(8) as pool:
        paced, rushed = (
            statistics.median(s for own in pool.map(agent, tasks, [pause] * 8) for s in own) for pause in (1.0, 0.0)
        )
    server.close()
    (shell,) = medians(command(repo.path, *repos.BUGBOT, "tool", tasks[0], "report", stdin=json.dumps(claim(0))))
    print(
        f"{findings} findings, 8 agents, over MCP: {paced * 1000:.0f} ms at a call a second each, "
        f"{rushed * 1000:.0f} ms with no pause; `bugbot tool` {shell * 1000:.0f} ms"
    )


def proofs(folder: Path) -> None:
    repo = repos.calculator(folder / "proof", repos.HARMLESS)
    with mock.patch.dict(os.environ, VIRTUAL_ENV=sys.prefix):  # which has pytest
        repo.bugbot("review", "--agent", "none")
        workspace, path = Workspace(repo.run), "tests/test_proof.py"
        tree = workspace.exports.path(repo.state.head)
        repo.write({path: EMPTY_MEAN.proof})
        assert workspace.bench.run_proof(tree, path, EMPTY_MEAN.proof.encode()).status == "passed"
        bare, boxed = medians(
            command(repo.path, sys.executable, "-m", "pytest", "-q", path),
            lambda: workspace.bench.run_proof(tree, path, EMPTY_MEAN.proof.encode()),
        )
    print(f"a pytest proof: {bare * 1000:.0f} ms bare, {(boxed - bare) * 1000:+.0f} ms in the sandbox")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "bugbot").mkdir()
        identity = {f"GIT_{who}_{what}": "dev" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        os.environ.update(XDG_CONFIG_HOME=scratch, PRE_COMMIT_HOME=scratch, **identity)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        receipts(Path(scratch))
        proofs(Path(scratch))
        scaling(Path(scratch))
        for number in (40, 400):
            tool_calls(Path(scratch), number)
