import itertools
from contextlib import ExitStack, closing
from threading import Event

import pytest
from support import agent_clis
from support.model_server import ModelServer

from bugbot.drivers import open_driver
from bugbot.drivers.base import Launch, ToolSpec
from bugbot.settings.config import Config

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def echo(name, arguments):
    return {"echo": arguments["text"]} if "text" in arguments else {"error": f"{name} needs text"}


@pytest.fixture
def folder(tmp_path):
    """The reviewed files."""
    (tmp_path / "reviewed é").mkdir()
    return tmp_path / "reviewed é"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def make_launch(tmp_path, folder):
    numbers = itertools.count(1)

    def make(**changes):
        task = f"task-{next(numbers)}"
        (tmp_path / f"scratch é {task}").mkdir()
        fields = {
            "task": task,
            "shared_prompt": "SHARED PROMPT",
            "task_prompt": f"DO {task}",
            "shell_help": "SHELL HELP",
            "tools": [ToolSpec("echo", "Answers with its text.", SCHEMA)],
            "call": echo,
            "model": None,
            "folder": folder,
            "repository": tmp_path,
            "scratch": tmp_path / f"scratch é {task}",
            "log": tmp_path / "logs" / f"{task}.log",
            "seconds": 90,
            "stop": Event(),
        }
        return Launch(**fields | changes)

    return make


@pytest.fixture
def start(home, monkeypatch):
    """`start(agent, script)` gives a driver for the real CLI, and the scripted model that it talks to."""
    with ExitStack() as stack:

        def start(agent, script, *, subscription=False, **variables):
            server = stack.enter_context(ModelServer(script))
            env = agent_clis.environment(home, server, subscription=subscription)
            agent_clis.replace_environment(monkeypatch, env | variables)
            return stack.enter_context(closing(open_driver(agent, Config()))), server

        yield start
