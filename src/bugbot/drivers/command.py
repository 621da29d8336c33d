"""The `command` driver: any program that reads a prompt on stdin and can run `bugbot tool`."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import bugbot
from bugbot.drivers.base import Launch, Outcome
from bugbot.drivers.child import agent_environment, exit_failure, keep_log, run_agent
from bugbot.errors import UsageError

# A shell word as it was typed, after an optional `NAME=` or `--option=`.
_WORD = re.compile(r"""(?P<key>[\w-]+=)?(?P<value>(?:[^\s|&;<>()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)""", re.DOTALL)
_BEFORE_A_COMMAND = re.compile(r"(\A|[|&;(`\n])\s*\Z")


class CommandDriver:
    def __init__(self, command: str | None, user_folder: Path) -> None:
        if not command or not command.strip():
            raise UsageError("the command agent has no command: pass --agent-command CMD")
        self._command = command
        self._user_folder = user_folder

    def run(self, launch: Launch) -> Outcome:
        env = agent_environment()
        env |= {
            "BUGBOT_TASK": launch.task,
            "BUGBOT_REPO": str(launch.repository),
            "BUGBOT_MODEL": launch.model or "",
            "PATH": os.pathsep.join([str(_write_launcher(launch.scratch, env)), env.get("PATH", os.defpath)]),
        }
        command = anchor_paths(self._command, self._user_folder, launch.folder)
        prompt = "\n\n".join([launch.shared_prompt, launch.task_prompt, launch.shell_help])
        finished = run_agent(launch, ["/bin/sh", "-c", command], cwd=launch.folder, env=env, prompt=prompt)
        keep_log(launch, finished.output)
        return Outcome(failure=exit_failure("the agent command", finished, launch))

    def close(self) -> None:
        """These agents share nothing."""


def anchor_paths(command: str, user_folder: Path, snapshot: Path) -> str:
    """Make each word that names a file mean what it means in the user's folder, and leave all else as typed."""

    def anchor(word: re.Match[str]) -> str:
        path = shlex.split(word["value"])[0]
        if os.path.isabs(path) or not any(os.path.isfile(folder / path) for folder in (user_folder, snapshot)):
            return word[0]
        if "/" not in path:  # a file called `claude` or `exec` must not stand in for the program of that name
            program = shutil.which(path)
            names_another_program = program and Path(program).resolve() != (user_folder / path).resolve()
            if names_another_program or (not word["key"] and _BEFORE_A_COMMAND.search(command[: word.start()])):
                return word[0]
        return f"{word['key'] or ''}{shlex.quote(str(user_folder))}/{word['value']}"

    return _WORD.sub(anchor, command)


def _write_launcher(scratch: Path, env: dict[str, str]) -> Path:
    """A folder that holds only `bugbot`: our interpreter's own folder on PATH would hide the user's `python`."""
    imports = os.pathsep.join(filter(None, [str(Path(bugbot.__file__).parents[1]), env.get("PYTHONPATH")]))
    launcher = scratch / "bin" / "bugbot"
    launcher.parent.mkdir(exist_ok=True)
    launcher.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(imports)} exec {shlex.quote(sys.executable)} -P -m bugbot "$@"\n'
    )
    launcher.chmod(0o700)
    return launcher.parent
