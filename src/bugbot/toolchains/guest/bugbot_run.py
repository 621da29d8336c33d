"""Starts a project's tests or a proof: `test RUNNER ARGUMENT...`, `prove RUNNER FILE`, or `locate`."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import io
import json
import os
import re
import runpy
import sys
import traceback
import unittest
from contextlib import redirect_stderr
from importlib.machinery import PathFinder
from typing import Any

recorder: Any = importlib.import_module("bugbot_record")
LOG = os.environ.get("BUGBOT_RESULTS", "")
DID_NOT_RUN = 126
__unittest = True  # unittest leaves this module out of tracebacks


def start_again(*arguments: str, **fields: Any) -> None:
    """Log why, and go on in a fresh interpreter: the failed start left modules half imported."""
    recorder.claim_log()
    recorder.record(**fields)
    recorder.release_log(LOG)
    os.execv(sys.executable, [sys.executable, *sys.argv, *arguments])


def run_pytest(arguments: list[str]) -> int:
    import pytest

    options = [
        "-p",
        "bugbot_record",
        "-q",
        "--tb=short",
        "--color=no",
        "-o",
        "cache_dir=" + os.path.expanduser("~/.pytest"),
    ]
    complaints = io.StringIO()
    with redirect_stderr(complaints):
        status = int(pytest.main([*options, *arguments]))
    complaint = complaints.getvalue()
    sys.stderr.write(complaint)
    if "BUGBOT_RESULTS" not in os.environ:  # the recorder has started
        return status
    conftest = re.search(r"while loading conftest '(.+)'", complaint)
    if conftest and "--noconftest" not in arguments:
        cause = complaint.strip().splitlines()[-1].lstrip("E ")
        note = f"{conftest[1]} does not load ({cause}), so the tests ran without any conftest.py"
        start_again("--noconftest", note=note, ended=recorder.outcome(conftest[1], "", "failed", 1, complaint))
    unknown = re.search(r"unrecognized arguments: (.*)", complaint)
    if unknown and "--override-ini=addopts=" not in arguments:
        start_again("--override-ini=addopts=", note=f"pytest ran without `addopts`: no plug-in knows {unknown[1]}")
    return status


def include_test_functions() -> None:
    """Make unittest collect `def test_*` functions too."""
    load = unittest.TestLoader.loadTestsFromModule

    def call(function: Any) -> Any:
        def test() -> None:
            for name, parameter in inspect.signature(function).parameters.items():
                if parameter.default is parameter.empty and not hasattr(function, "__wrapped__"):
                    raise LookupError(f"fixture '{name}' not found: pytest is not in use")
            result = function()
            if inspect.iscoroutine(result):
                importlib.import_module("asyncio").run(result)

        functools.update_wrapper(test, function).__name__ = function.__qualname__
        return unittest.FunctionTestCase(test)

    def load_all(self: Any, module: Any, *arguments: Any, **options: Any) -> Any:
        tests = [load(self, module, *arguments, **options)]
        for name, value in list(vars(module).items()):
            if getattr(value, "__module__", None) != module.__name__:
                continue
            if name.startswith("test") and inspect.isfunction(value):
                tests.append(call(value))
            elif name.startswith("Test") and inspect.isclass(value) and stands_alone(value):
                tests += [call(getattr(value(), each)) for each in vars(value) if each.startswith("test")]
        return unittest.TestSuite(tests)

    setattr(unittest.TestLoader, "loadTestsFromModule", load_all)  # noqa: B010


def stands_alone(kind: Any) -> bool:
    """A test class in pytest's style, as opposed to a TestCase, a mixin or a helper."""
    return kind.__bases__ == (object,) and "__init__" not in vars(kind) and not kind.__subclasses__()


def module_name(file: str) -> str:
    """The name under which a test file is imported. Puts the folder above its package on the path."""
    folder, name = os.path.split(os.path.abspath(file)[: -len(".py")])
    while os.path.exists(os.path.join(folder, "__init__.py")) and folder != os.getcwd():
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(1, folder)
    dotted = file[: -len(".py")].replace("/", ".")
    # Without __init__.py files, only the full name tells equal file names apart and allows relative imports.
    return dotted if all(part.isidentifier() for part in dotted.split(".")) and is_local(dotted) else name


def is_local(dotted: str) -> bool:
    spec = PathFinder.find_spec(dotted.partition(".")[0])
    places = [*(spec.submodule_search_locations or []), spec.origin or ""] if spec else []
    return any(place.startswith(os.getcwd() + "/") for place in places)


def run_unittest(files: list[str]) -> int:
    include_test_functions()
    recorder.claim_log()
    suite = unittest.TestSuite()
    for file in files:
        try:
            module = importlib.import_module(module_name(file))
            suite.addTest(unittest.defaultTestLoader.loadTestsFromModule(module))
        except unittest.SkipTest:
            recorder.record(ended=recorder.outcome(os.path.abspath(file), "", "skipped"))
        except BaseException:
            recorder.record(ended=recorder.outcome(os.path.abspath(file), "", "failed", 1, own_traceback()))
    recorder.release_log(LOG)
    return int(not unittest.TextTestRunner().run(suite).wasSuccessful())


def run_django(files: list[str]) -> int:
    include_test_functions()
    sys.argv = ["manage.py", "test", "--noinput", *(file[: -len(".py")].replace("/", ".") for file in files)]
    return run_script(sys.argv)


def run_script(arguments: list[str]) -> int:
    sys.argv = arguments
    try:
        runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")
    except Exception:
        sys.stderr.write(own_traceback())
        return 1
    return 0


def own_traceback() -> str:
    """The current exception, without the frames that led into the project."""
    kind, error, frames = sys.exc_info()
    while frames and not re.match(re.escape(recorder.TREE) + r"/(?!\.)", frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return "".join(traceback.format_exception(kind, error, frames)).replace(recorder.TREE + "/", "")


def locate() -> None:
    """List the changed modules that an import would take from an installed copy."""
    with open(os.path.join(os.environ["BUGBOT_GUEST"], "modules.json"), "rb") as stream:
        modules = json.load(stream)
    with open(os.path.expanduser("~/bugbot-results"), "w", encoding="utf-8") as log:
        for package in sorted({name.partition(".")[0] for name in modules if "." in name} - {"", "test", "tests"}):
            spec = None if package in sys.modules else importlib.util.find_spec(package)
            where = (spec and spec.origin) or ""
            if "-packages/" in where or any(where.startswith(origin + "/") for origin in outside_origins()):
                log.write(f"{package} {where}\n")


def outside_origins() -> list[str]:
    return [
        origin
        for origin in json.loads(os.environ["BUGBOT_ORIGINS"])
        if not (recorder.TREE + "/").startswith(origin + "/")
    ]


def main(action: str, runner: str = "", *arguments: str) -> int:
    sys.path[0] = os.getcwd()
    if action == "locate":
        locate()
        return 0
    if action == "prove":
        try:
            with open(arguments[0], "rb") as stream:
                compile(stream.read(), arguments[0], "exec", dont_inherit=True)
            if runner == "pytest":
                importlib.import_module("pytest")
        except (SyntaxError, ValueError, ImportError) as error:
            sys.stderr.write("".join(traceback.format_exception_only(type(error), error)))
            return DID_NOT_RUN
    runners = {"pytest": run_pytest, "unittest": run_unittest, "django": run_django, "script": run_script}
    return runners[runner](list(arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
