"""Runs first in each Python in the sandbox. Like all of this folder, it must work on Python 3.7."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import Any

TREE = os.environ.get("BUGBOT_TREE", "")


def redirect_editable_installs() -> None:
    """Point whatever names the checkout's sources at the snapshot."""
    origins = json.loads(os.environ.get("BUGBOT_ORIGINS", "[]"))

    def moved(path: str) -> str:
        if (path + "/").startswith((TREE + "/", sys.prefix + "/")) or not os.path.isabs(path):
            return path
        real = os.path.realpath(path) + "/"
        for origin in origins:
            if real.startswith(origin + "/") and not real.startswith(os.path.realpath(sys.prefix) + "/"):
                return (TREE + real[len(origin) :]).rstrip("/")
        return path

    sys.path[:] = dict.fromkeys(moved(path) for path in sys.path)
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    tables = [getattr(finder, name, {}) for finder in finders for name in ("MAPPING", "NAMESPACES")]  # setuptools
    tables += [getattr(finder, "_redirections", {}) for finder in sys.meta_path]  # hatchling, pdm
    for table in tables:
        for name, where in table.items():
            table[name] = moved(where) if isinstance(where, str) else [moved(path) for path in where]


def log_opened_files(log: str) -> None:
    seen: set[str] = set()

    def note(line: str) -> None:
        if line not in seen:
            seen.add(line)
            with open(log, "ab") as stream:
                stream.write(os.fsencode(line) + b"\n")

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            with suppress(Exception):  # the proof may have mocked anything
                path = os.path.abspath(os.fsdecode(arguments[0]))
                if path.startswith(TREE + "/") and "-packages/" not in path:
                    note(path[len(TREE) + 1 :])
        elif event in ("subprocess.Popen", "os.system", "os.posix_spawn"):
            with suppress(Exception):
                note("*")

    sys.addaudithook(on_event)


if TREE:
    redirect_editable_installs()
    if "BUGBOT_LOADED" in os.environ and hasattr(sys, "addaudithook"):
        log_opened_files(os.environ["BUGBOT_LOADED"])
    if "BUGBOT_RESULTS" in os.environ:
        __import__("bugbot_record").watch_unittest()
