"""Writes each test's result as a JSON line. A plug-in for pytest, and a patch for unittest and so for Django.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import inspect
import os
import re
import sys
import unittest
from json import dumps
from os import write
from typing import Any

TREE = os.environ.get("BUGBOT_TREE", "")
_log: list[int] = []


def claim_log() -> bool:
    """The first runner takes the log, so that runners which its tests start stay out of it."""
    path = os.environ.pop("BUGBOT_RESULTS", None)
    if path:
        _log.append(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT))
        os.environ.pop("PYTEST_PLUGINS", None)
    return bool(path)


def release_log(path: str) -> None:
    """Hand the log on to a runner that this process starts."""
    os.close(_log.pop())
    os.environ["BUGBOT_RESULTS"] = path


def record(**fields: Any) -> None:
    text = dumps(fields, ensure_ascii=False).replace(TREE + "/", "").replace(TREE, ".")
    write(_log[0], text.encode(errors="replace") + b"\n")


def outcome(file: str, name: str, status: str, line: int = 1, output: str = "") -> dict[str, Any]:
    """With no `name`, it stands for the whole file."""
    file = os.path.relpath(file, TREE)
    output = output if len(output) < 4000 else output[:1500] + "\n[...]\n" + output[-2400:]
    result = {"id": f"{file}::{name}" if name else file, "file": file, "status": status, "line": line, "output": output}
    if not name and status == "failed":
        result["covers"] = os.path.dirname(file) if os.path.basename(file) == "conftest.py" else file
    return result


class PytestRecorder:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.saw_broken_file = False

    def _outcome(self, node: str, status: str, location: Any = None, output: str = "") -> dict[str, Any]:
        file, _, name = node.partition("::")
        return outcome(os.path.join(self.root, file), name, status, ((location and location[1]) or 0) + 1, output)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.saw_broken_file = True
            result = self._outcome(report.nodeid, report.outcome, None, report.longreprtext)
            record(ended={"covers": result["id"], **result} if report.failed else result)

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        record(started=self._outcome(nodeid, "failed", location))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("failed", "skipped") or (report.passed and report.when == "call"):
            output = "" if report.passed else report.longreprtext
            if report.failed and report.capstdout:
                output += "\nstdout:\n" + report.capstdout[-1000:]
            record(ended=self._outcome(report.nodeid, report.outcome, report.location, output))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        # A named file that does not load makes it a usage error.
        if exitstatus in (0, 1, 5) or (exitstatus == 4 and self.saw_broken_file):
            record(finished=True)


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput") and claim_log():
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.showlocals = False
        config.pluginmanager.register(PytestRecorder(config))


def _unittest_outcome(test: Any, status: str, output: str = "") -> dict[str, Any]:
    name = test.id()
    if type(test).__module__ == "unittest.loader":  # stands for a module that did not load, or skipped itself
        file = os.path.abspath(test._testMethodName.replace(".", "/"))
        return outcome(file if os.path.isdir(file) else file + ".py", "", status, 1, output)
    method = getattr(test, "_testFunc", None) or getattr(test, getattr(test, "_testMethodName", ""), None)
    module = getattr(getattr(test, "_testFunc", type(test)), "__module__", "")
    fixture = re.fullmatch(r"(\w+) \((.+)\)", name)  # setUpClass (module.Class)
    if fixture:
        module = fixture[2] if fixture[2] in sys.modules else fixture[2].rpartition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None) or sys.argv[0]
    line = getattr(getattr(method and inspect.unwrap(method), "__code__", None), "co_firstlineno", 1)
    return outcome(os.path.abspath(file), name.replace(module + ".", "", 1), status, line, output)


def watch_unittest() -> None:
    def watch(name: str, report: Any) -> None:
        original = getattr(unittest.TextTestResult, name)

        def watched(self: Any, *arguments: Any) -> Any:
            if name == "startTestRun":
                self.is_recorded = claim_log()
            if getattr(self, "is_recorded", False):
                report(self, *arguments)
            return original(self, *arguments)

        setattr(unittest.TextTestResult, name, watched)

    def failed(result: Any, test: Any, error: Any) -> None:
        if error:
            record(ended=_unittest_outcome(test, "failed", result._exc_info_to_string(error, test)))

    def ended(status: str, output: str = "") -> Any:
        return lambda result, test, *_: record(
            ended=_unittest_outcome(getattr(test, "test_case", test), status, output)
        )

    watch("startTestRun", lambda result: None)
    watch("startTest", lambda result, test: record(started=_unittest_outcome(test, "failed")))
    watch("addSuccess", ended("passed"))
    watch("addSkip", ended("skipped"))
    watch("addExpectedFailure", ended("skipped"))
    watch("addUnexpectedSuccess", ended("failed", "Error: unexpected success"))
    watch("addError", failed)
    watch("addFailure", failed)
    watch("addSubTest", lambda result, test, subtest, error: failed(result, test, error))
    watch("stopTestRun", lambda result: record(finished=True))
