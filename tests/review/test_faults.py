"""Agents that fail, kills, full disks and rival runs. None may end clean, lose a finding or harm the checkout."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.cast import COMMAND, Cast, review
from support.repos import BUGBOT, Repo

from bugbot import files

CLAIM = {"file": "calc.py", "line": 5, "title": "early claim", "detail": "", "kind": "wrong", "angle": "x"}
REPORT = f"echo '{json.dumps(CLAIM | {'severity': 'S3', 'confidence': 'C2'})}' | bugbot tool $BUGBOT_TASK report"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_mentioning(text):
    return [
        line for line in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True).splitlines() if text in line
    ]


@pytest.fixture
def hanging(buggy, tmp_path):
    """A runner whose agents have reported a claim and now hang."""
    command = f"{REPORT}; touch {tmp_path}/reported; tail -f {tmp_path}/reported"
    argv = [*BUGBOT, "review", "--agent-command", command]
    with subprocess.Popen(argv, cwd=buggy.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as runner:
        wait_until((tmp_path / "reported").exists)
        yield runner
        runner.kill()


@pytest.mark.parametrize(
    ("ending", "cause"), [("echo ALL_CLEAN", "without calling `finish`"), ("kill -9 $$", "137"), ("sleep 600", "")]
)
def test_an_agent_that_does_not_finish_leaves_the_run_incomplete(buggy, user_config, ending, cause):
    user_config("{agent_minutes: 0.05, hunters: 1}" if "sleep" in ending else "hunters: 1")
    command = f"case $BUGBOT_TASK in hunter*) {REPORT}; {ending};; esac"
    result = buggy.spawn("review", "--agent-command", command, "--format", "json")
    report = result.json
    assert (result.code, report["verdict"], report["usage"]["roles"]["hunter"]) == (3, "INCOMPLETE", 2)
    assert [finding["title"] for finding in report["findings"]] == ["early claim"]
    assert cause in next(reason for reason in report["gates"][2]["reasons"] if "hunter did not finish" in reason)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_run_leaves_nothing_behind_and_goes_on(buggy, hanging, tmp_path, number):
    before = buggy.fingerprint()
    hanging.send_signal(number)
    assert hanging.wait(30) == (-9 if number == signal.SIGKILL else 130)
    wait_until(lambda: not processes_mentioning(f"{tmp_path}/reported"))
    assert buggy.bugbot("status").code == 3
    report = buggy.spawn("review", "--agent-command", COMMAND, "--format", "json", "--max-rounds", "1").json
    assert "early claim" in [finding["title"] for finding in report["findings"]]
    assert (report["verdict"], report["usage"]["rounds"], buggy.fingerprint()) == ("BUGS_FOUND", 1, before)
    assert not list((buggy.path / ".git/bugbot").rglob("tmp*"))


def test_one_runner_a_branch_but_worktrees_run_side_by_side(buggy, hanging, tmp_path):
    rival = buggy.bugbot("review", "--agent", "none")
    assert (rival.code, "already running" in rival.err) == (2, True)
    assert buggy.bugbot("status", "--format", "json").json["running"]
    buggy.git("worktree", "add", "-q", "-b", "other", str(tmp_path / "other"), "main")
    other = Repo(tmp_path / "other")
    other.write({"extra.py": "A = 1\n"})
    assert review(other, Cast())["verdict"] == "ALL_CLEAN"
    assert buggy.bugbot("status").code == 3


def test_the_time_cap_stops_agents_and_says_how_to_go_on(harmless):
    result = harmless.spawn("review", "--agent-command", "sleep 600", "--max-minutes", "0.03")
    assert result.code == 3
    assert all(text in result.out for text in ("--max-minutes", "To go on"))


@pytest.mark.parametrize("damage", [b"", b'{"format": 1', b'{"format": 1, "id": 7}', b"\xff\xfe"])
def test_a_damaged_state_file_is_kept_aside(harmless, damage):
    harmless.bugbot("review", "--agent", "host", "--quick")
    harmless.run.file.write_bytes(damage)
    assert harmless.bugbot("status").code == 2
    report = harmless.bugbot("review", "--agent", "host", "--quick", "--format", "json").json
    assert (report["verdict"], len(report["tasks"])) == ("INCOMPLETE", 1)
    assert Path(report["notes"][0].rpartition(" ")[2]).read_bytes() == damage


def test_a_newer_state_file_is_left_alone(harmless):
    harmless.bugbot("review", "--agent", "host", "--quick")
    harmless.run.file.write_text('{"format": 99}')
    result = harmless.bugbot("review", "--agent", "none")
    assert (result.code, "upgrade" in result.err, harmless.run.file.read_text()) == (2, True, '{"format": 99}')


def test_a_full_disk_loses_nothing(buggy, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    review(buggy, Cast(), "--quick")
    saved = buggy.run.file.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", no_space)
        result = buggy.bugbot("review", "--agent", "host")
    assert (result.code, "No space left" in result.err, buggy.run.file.read_bytes()) == (3, True, saved)
    assert not list(buggy.run.folder.glob("tmp*"))


def test_idle_runs_are_pruned(harmless):
    harmless.bugbot("review", "--agent", "host", "--quick")
    old = harmless.run
    harmless.git("checkout", "-qb", "other", "main")
    for days, left in [(2, True), (61, False)]:
        os.utime(old.file, (0, time.time() - days * 86_400))
        harmless.bugbot("review", "--agent", "none")
        assert (old.file.exists(), (old.folder / "trees").exists()) == (left, False)
