"""Runs tests and logs the calls that lead into changed functions: `RUNNER ARGUMENT...`, or `signatures`.

It is also a plug-in for pytest, which gets to many different tests in little time. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import inspect
import json
import os
import random
import signal
import sys
import threading
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import Any

express: Any = import_module("bugbot_express")
with open(os.path.join(os.environ["BUGBOT_GUEST"], "watch.json"), "rb") as stream:
    ORDERS = json.load(stream)
LOG = express.SCRATCH + "bugbot-seeds"
TEST_SECONDS = 1
PER_TEST, PER_FUNCTION, MAX_FRAMES, MAX_CASES = 3, 300, 30, 30


class Tracer:
    """Calls `on_line` for the watched lines only. Each has a number, which is its place in the orders."""

    def __init__(self, on_line: Any, on_init: Any = None) -> None:
        self.on_line, self.on_init = on_line, on_init
        self.places: dict[tuple[str, str], dict[int, int]] = {}
        for number, (file, name, line) in enumerate(ORDERS["lines"]):
            self.places.setdefault((express.TREE + file, name), {})[line] = number
        self.names = {name for _, name in self.places} | {"__init__"}

    def __call__(self, frame: Any, event: str, _: Any) -> Any:
        code = frame.f_code
        if code.co_name not in self.names:
            return None
        if self.on_init and code.co_name == "__init__" and express.is_project(code.co_filename):
            with suppress(Exception):
                self.on_init(frame)
        lines = self.places.get((code.co_filename, code.co_name))

        def follow(frame: Any, event: str, _: Any) -> Any:
            if event == "line" and lines and frame.f_lineno in lines:
                self.on_line(lines[frame.f_lineno], frame)
            return follow

        return follow if lines else None


class Recorder:
    def __init__(self) -> None:
        self.log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.written: set[str] = set()
        self.ran: set[int] = set()
        self.total: Counter[Any] = Counter()  # recordings, by code object
        self.in_test: Counter[Any] = Counter()
        self.frames: set[Any] = set()
        self.slow_files: set[str] = set()
        self.described: set[int] = set()
        self.tracer = Tracer(self.on_line, express.remember)

    def write(self, dumps: Any = json.dumps, write: Any = os.write, **fields: Any) -> None:  # tests may mock either
        line = dumps(fields) + "\n"
        if line not in self.written:
            self.written.add(line)
            write(self.log, line.encode())

    def start_test(self) -> None:
        self.in_test.clear()
        self.frames.clear()

    def on_line(self, number: int, frame: Any) -> None:
        """Writing a call down is slow, so only a line's first run and a few of each test's are recorded."""
        is_spent = self.in_test[frame.f_code] >= PER_TEST or self.total[frame.f_code] >= PER_FUNCTION
        if number in self.ran and (is_spent or frame in self.frames):
            return
        self.ran.add(number)
        self.write(ran=number)
        self.in_test[frame.f_code] += 1
        self.total[frame.f_code] += 1
        for _ in range(MAX_FRAMES):
            if frame is None or frame in self.frames:
                break
            self.frames.add(frame)
            if express.is_project(frame.f_code.co_filename):
                with suppress(Exception):
                    call, function = express.call_of(frame)
                    if not express.is_local(call):
                        self.write(call=call, line=number)
                    self.describe(function)
            frame = frame.f_back

    def describe(self, function: Any) -> None:
        if function and id(function) not in self.described:
            self.described.add(id(function))
            self.write(signature={"name": function.__name__, "parameters": express.parameters_of(function)})


def signatures(recorder: Recorder) -> None:
    """How to call the wanted functions without the help of any test."""
    for module, path in ORDERS["functions"]:
        with suppress(BaseException):
            owner, _, name = path.rpartition(".")
            top = getattr(import_module(module), owner or name)
            callee = express.name_of(top, module, owner or name)
            row: dict[str, Any] = {"name": owner or name, "parameters": express.parameters_of(top)}
            entry = {"callee": callee, "signature": row}
            if owner and name != "__init__":
                member = inspect.getattr_static(top, name)
                entry["member"] = name
                entry["on_class"] = isinstance(member, (staticmethod, classmethod))
                if callable(member) or entry["on_class"]:
                    entry["method"] = {"name": name, "parameters": express.parameters_of(getattr(top, name))}
            if not express.is_private(name):
                recorder.write(entry=entry)


def pytest_configure() -> None:
    """Collect only a sample of each large table of cases."""
    metafunc = import_module("_pytest.python").Metafunc
    parametrize = metafunc.parametrize

    def sampled(self: Any, argnames: Any, argvalues: Any, *arguments: Any, **options: Any) -> None:
        cases = list(argvalues)
        if len(cases) > MAX_CASES and not arguments:
            cases, options["ids"] = random.Random(0).sample(cases, MAX_CASES), None
        parametrize(self, argnames, cases, *arguments, **options)

    metafunc.parametrize = sampled


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Files take turns, and in each a few cases of every test come before the many cases of some."""
    seen: Counter[str] = Counter()
    for group, size in ((lambda item: item.nodeid.partition("[")[0], 4), (file_of, 10)):
        turn = {}
        for item in items:
            turn[item] = seen[group(item)] // size
            seen[group(item)] += 1
        items.sort(key=turn.__getitem__)


def file_of(item: Any) -> str:
    return str(item.nodeid.partition("::")[0])


def pytest_runtest_setup(item: Any) -> None:
    if file_of(item) in RECORDER.slow_files:
        import_module("pytest").skip("its file has been too slow")
    pytest_runtest_call(item)


def pytest_runtest_call(item: Any) -> None:
    def give_up(*_: Any) -> None:
        RECORDER.slow_files.add(file_of(item))
        import_module("pytest").fail("too slow to be recorded")

    RECORDER.start_test()
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, TEST_SECONDS, TEST_SECONDS)
    sys.settrace(RECORDER.tracer)  # pytest-cov may have replaced it


pytest_runtest_teardown = pytest_runtest_call


def pytest_runtest_makereport() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)


def main(runner: str, *arguments: str) -> None:
    global RECORDER
    RECORDER = Recorder()
    sys.path[0] = os.getcwd()
    if runner == "signatures":
        signatures(RECORDER)
        return
    unittest = import_module("unittest")
    start_test = unittest.TestResult.startTest

    def start_afresh(result: Any, test: Any) -> None:
        RECORDER.start_test()
        start_test(result, test)

    unittest.TestResult.startTest = start_afresh
    if runner == "pytest":
        arguments = ("-p", "bugbot_watch", "--assert=plain", "--tb=no", *arguments)
    threading.settrace(RECORDER.tracer)
    sys.settrace(RECORDER.tracer)
    import_module("bugbot_run").main("test", runner, *arguments)
    os._exit(0)  # the tests may have left threads behind


RECORDER: Recorder
if __name__ == "__main__":
    import_module("bugbot_watch").main(*sys.argv[1:])
