"""The calculator with a remote that has its `main`, and real pushes to it."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import repos

# Takes the place of a hunter that finds nothing, in fewer calls than `support.cast`.
IDLE_HUNTER = """
import json, os, subprocess
def call(name, arguments):
    command = ["bugbot", "tool", os.environ["BUGBOT_TASK"], name]
    return json.loads(subprocess.run(command, input=json.dumps(arguments), capture_output=True, text=True).stdout)
call("finish", {"angles": dict.fromkeys(call("brief", {})["angles"], "checked")})
"""


class Clone(repos.Repo):
    def add_remote(self, name, *init_options):
        place = self.path.with_name(f"{name}.git")
        self.git("init", "-q", "--bare", "--template=", *init_options, str(place))
        self.git("remote", "add", name, str(place))
        return place

    def install(self):
        result = self.bugbot("hook", "install")
        assert result.code == 0, result.err
        return result.out

    def push(self, *args, **env):
        done = subprocess.run(["git", "push", *args], cwd=self.path, env=os.environ | env, capture_output=True)
        result = repos.Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "internal error" not in result.err, result.err
        return result

    def publish(self, *args):
        self.git("push", "-q", "--no-verify", *args)

    def on_remote(self, ref, remote="origin"):
        return self.git("ls-remote", remote, ref).partition("\t")[0]

    def script(self, path, text):
        self.write({path: f"#!/bin/sh\n{text}\n"})
        (self.path / path).chmod(0o755)


@pytest.fixture
def clone(tmp_path, user_config):
    """With no agent and no sandbox, so that a review is quick and ends as INCOMPLETE."""
    user_config("agent: none\nsandbox: {backend: none}")
    repo = Clone(repos.calculator(tmp_path / "it's a repo", repos.HARMLESS).path)
    repo.add_remote("origin")
    repo.publish("origin", "main")
    return repo


@pytest.fixture
def hooked(clone):
    clone.install()
    return clone


@pytest.fixture
def agents(tmp_path, user_config):
    """Sets the agents' command. Returns a function that counts the agents started so far."""
    log = tmp_path / "agents.log"

    def use(before="true", command=None):
        log.touch()
        Path(tmp_path, "idle.py").write_text(IDLE_HUNTER)
        command = command or shlex.join([sys.executable, str(tmp_path / "idle.py")])
        Path(tmp_path, "agent.sh").write_text(f"echo >>{log}\n{before}\n{command}\n")
        user_config(f"agent: command\nhunters: 1\nagent_command: sh {tmp_path / 'agent.sh'}")
        return lambda: len(log.read_text())

    return use
