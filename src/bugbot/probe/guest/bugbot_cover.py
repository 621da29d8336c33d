"""Measures one module with coverage.py: the project's own copy if it has one, else the one that bugbot lends."""

from __future__ import annotations

import atexit
import json
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

SCRATCH = os.environ.setdefault("BUGBOT_COVER", os.environ["HOME"])  # a test may move HOME
session: Any = None
trouble = ""
path = ""


def start(module: str) -> None:
    global session, trouble, path
    path = os.path.join(os.environ["BUGBOT_TREE"], module)
    sys.path.append(os.path.join(os.environ["BUGBOT_GUEST"], "lent"))
    if find_spec("pytest_cov"):
        os.environ["PYTEST_ADDOPTS"] = "--no-cov"  # its measuring would replace ours
    try:
        coverage = import_module("coverage")
    except Exception as error:
        trouble = f"Error: coverage.py does not load in Python {sys.version.split()[0]} ({error})"
        return
    pattern = "".join("?" if letter in "[]*" else letter for letter in path)
    session = coverage.Coverage(
        data_file=os.path.join(SCRATCH, ".coverage"),
        data_suffix=True,
        branch=True,
        include=[pattern],
        config_file=False,
    )
    session.set_option("run:disable_warnings", ["no-data-collected", "no-ctracer"])
    session.start()
    atexit.register(save)


def save() -> None:
    session.stop()
    session.save()


def report() -> None:
    if trouble:
        sys.exit(trouble)
    atexit.unregister(save)
    session.stop()
    session.combine([SCRATCH])
    file = os.path.join(SCRATCH, "coverage.json")
    session.json_report([path], outfile=file)
    with open(file, "rb") as stream:
        (found,) = json.load(stream)["files"].values()
    totals, missing = found["summary"], found["missing_lines"]
    result = {
        "statements": totals["num_statements"],
        "statements_run": totals["covered_lines"],
        "branches": totals.get("num_branches", 0),
        "branches_taken": totals.get("covered_branches", 0),
        "missing_lines": missing,
        "missing_branches": [
            f"line {start} never jumps to {f'line {end}' if end > 0 else 'the exit'}"
            for start, end in found.get("missing_branches", [])
            if start not in missing and end not in missing
        ],
    }
    with open(os.path.join(SCRATCH, "bugbot-coverage"), "w", encoding="utf-8") as output:
        json.dump(result, output)
