import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.drivers import open_driver
from bugbot.drivers.command import anchor_paths
from bugbot.errors import UsageError
from bugbot.settings.config import Config


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    (tmp_path / "the user's folder").mkdir()
    monkeypatch.chdir(tmp_path / "the user's folder")
    return Path.cwd()


@pytest.fixture
def run(user_folder, make_launch):
    def run(command, **changes):
        launch = make_launch(**changes)
        outcome = open_driver("command", Config(agent_command=command)).run(launch)
        assert not outcome.halt
        return outcome.failure, launch.log.read_text()

    return run


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_the_agent_gets_its_prompt_folder_and_variables(run, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", ".git")
    monkeypatch.setenv("GIT_INDEX_FILE", "index")
    command = 'cat; echo; pwd; echo "$BUGBOT_TASK|$BUGBOT_REPO|$BUGBOT_MODEL|$GIT_DIR$GIT_INDEX_FILE"'
    expected = f"SHARED PROMPT\n\nDO task-1\n\nSHELL HELP\n{folder}\ntask-1|{tmp_path}|big|\n"
    assert run(command, model="big") == ("", expected)


def test_bugbot_is_this_installation_and_python_is_the_users(run, folder, user_folder, monkeypatch):
    script(user_folder / "bin/python", "echo the python of the user")
    script(user_folder / "bin/bugbot", "echo IMPOSTOR")
    script(folder / "bin/python", "echo IMPOSTOR")
    (folder / "bugbot.py").write_text("print('IMPOSTOR')")
    (folder / "sitecustomize.py").write_text("print('IMPOSTOR')")
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", ".")
    ours = subprocess.run([sys.executable, "-P", "-m", "bugbot", "--help"], capture_output=True, text=True)
    assert run("bugbot --help; python") == ("", f"{ours.stdout}{ours.stderr}the python of the user\n")


@pytest.mark.parametrize(
    "command",
    [
        "./agent.sh",
        "sh agent.sh",
        "sh 'my agents/agent.sh' | cat",
        r"cat >/dev/null&&my\ agents/agent.sh;true",
        'AGENT=agent.sh; sh "$AGENT"',
        "echo $(sh agent.sh)",
        """sh -c 'sh "${1#*=}"' - --script=agent.sh""",
    ],
)
def test_relative_paths_are_the_users_files(run, folder, user_folder, command):
    for name in ("agent.sh", "my agents/agent.sh"):
        script(user_folder / name, "echo user")
        script(folder / name, "echo snapshot")
    assert run(command) == ("", "user\n")


def test_a_file_that_only_the_snapshot_has_is_not_run(run, folder):
    script(folder / "agent.sh", "echo IMPOSTOR")
    failure, output = run("./agent.sh")
    assert "code 127" in failure and "IMPOSTOR" not in output


def test_a_file_does_not_stand_in_for_a_program(run, user_folder):
    for name in ("exec", "env", "echo"):
        script(user_folder / name, "echo IMPOSTOR")
    assert run("exec env echo hello") == ("", "hello\n")


def test_failures_are_one_line(run, make_launch):
    assert run(r"printf 'one\nout of \033[31mcheese\n' >&2; exit 4")[0] == (
        "the agent command exited with code 4: out of [31mcheese"
    )
    assert "did not finish in" in run("sleep 60", seconds=0.2)[0]
    stop = make_launch().stop
    stop.set()
    assert "was stopped" in run("sleep 60", stop=stop)[0]


def test_an_agent_need_not_read_its_prompt(run):
    assert run("echo ALL_CLEAN", shared_prompt="x" * 2_000_000) == ("", "ALL_CLEAN\n")


@pytest.mark.parametrize("command", [None, " "])
def test_a_missing_command_is_a_usage_error(command):
    with pytest.raises(UsageError, match="--agent-command"):
        open_driver("command", Config(agent_command=command))


HERE = Path(__file__)


@settings(derandomize=True, deadline=None)
@given(st.text("ab/.=-$ \t\r\n'\"\\|;()#\0é\x0b"))
def test_a_command_that_names_no_file_is_left_as_typed(command):
    assert anchor_paths(command, HERE.parent, HERE.parent) == command


@settings(derandomize=True, deadline=None)
@given(st.lists(st.just(HERE.name) | st.text("ab $'\"\\|;\n=")))
def test_only_the_words_that_name_a_file_change(words):
    anchored = anchor_paths(shlex.join(["agent", "--", *words, "end"]), HERE.parent, HERE.parent)
    assert shlex.split(anchored)[2:-1] == [str(HERE) if word == HERE.name else word for word in words]
