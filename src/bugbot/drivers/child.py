"""The agent's process: its environment, its log, and how it ended."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bugbot.drivers.base import Launch
from bugbot.process import Finished, supervise
from bugbot.text import decode

# A hook's GIT_DIR and the like would point the agent's git at the user's checkout. These are the user's own settings.
_KEPT_GIT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_SSH", "GIT_SSL_")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_LINE_LIMIT = 300


def agent_environment() -> dict[str, str]:
    """Our environment, made fit for a program that starts among the reviewed files."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_GIT_VARIABLES)
    }
    for name in _SEARCH_PATHS:
        if env.get(name):  # a relative entry would find programs under review
            env[name] = os.pathsep.join(map(os.path.abspath, env[name].split(os.pathsep)))
    return env


def run_agent(
    launch: Launch,
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    prompt: str,
    on_line: Callable[[bytes], None] | None = None,
    must_stop: Callable[[int], bool] | None = None,
) -> Finished:
    return supervise(
        argv,
        cwd=cwd,
        env=env,
        seconds=launch.seconds,
        stdin=prompt.encode(errors="replace"),
        stop=launch.stop,
        on_line=on_line,
        must_stop=must_stop,
    )


def keep_log(launch: Launch, output: bytes) -> None:
    launch.log.parent.mkdir(parents=True, exist_ok=True)
    launch.log.write_bytes(output)


def ask_cli(program: str, *arguments: str) -> Finished:
    """Put a quick question to a CLI, in a folder where it finds no project's settings."""
    return supervise([program, *arguments], cwd="/", env=agent_environment(), seconds=30)


def write_private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_bytes(text.encode(errors="replace"))
    return path


def exit_failure(program: str, finished: Finished, launch: Launch) -> str:
    """Why the process did not end well, or nothing if it did."""
    if finished.stopped:
        return f"{program} was stopped because the run is ending"
    if finished.timed_out:
        return f"{program} did not finish in {launch.seconds:,.0f} s (the setting is agent_minutes)"
    if finished.exit_code == 0:
        return ""
    last_words = one_line(decode(finished.output).strip().rpartition("\n")[2])
    return f"{program} exited with code {finished.exit_code}" + (f": {last_words}" if last_words else "")


def one_line(text: str) -> str:
    line = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    return line if len(line) <= _LINE_LIMIT else line[:_LINE_LIMIT] + "..."
