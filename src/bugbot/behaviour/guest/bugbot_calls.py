"""Evaluates the calls in calls.json, and logs what a caller can see of each: one JSON line a call."""

from __future__ import annotations

import ast
import builtins
import inspect
import json
import mmap
import os
import re
import resource
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from importlib import import_module
from typing import Any

STARTED = time.monotonic()
express: Any = import_module("bugbot_express")
DOT, SCRATCH = express.DOT, express.SCRATCH
CALL_SECONDS, KILL_SECONDS, MEMORY_BYTES = 0.3, 1.5, 1 << 30
MAX_TEXT, MAX_ATTRIBUTES, MAX_STRIKES = 1500, 40, 3
# The sandbox is the guard. This only keeps made-up arguments from steering processes, sockets and the tree's files.
REFUSED = ("os.kill", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.chdir", "subprocess.", "webbrowser.")
REFUSED_SOCKETS = ("socket.connect", "socket.bind", "socket.send", "socket.getaddr", "socket.gethostby")
WRITES = ("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.chmod", "os.truncate", "os.link", "os.symlink")


class Abandoned(BaseException):
    pass


class Names(dict):  # type: ignore[type-arg]
    def __missing__(self, name: str) -> Any:
        if DOT not in name:
            return getattr(builtins, name)
        module, _, member = name.replace(DOT, ".").rpartition(".")
        try:
            self[name] = getattr(import_module(module), member)
        except Exception:
            raise Abandoned("absent") from None
        return self[name]


NAMES = Names()


def refuse_effects(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event in WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    outside = writes and not os.path.abspath(str(arguments[0])).startswith(SCRATCH)
    if outside or event.startswith(REFUSED + REFUSED_SOCKETS):
        raise Abandoned("side effect")


def too_long(*_: Any) -> None:
    raise Abandoned("slow")


def is_plain(value: Any, depth: int = 0) -> bool:
    kind = type(value)
    if kind in (list, tuple, set, dict) and depth < 6 and len(value) < 200:
        return all(is_plain(item, depth + 1) for item in (value.items() if kind is dict else value))
    return value is None or kind in (bool, int, str, bytes) or (kind is float and value - value == 0)


def look(seen: dict[str, Any], view: str, step: str, value: Any, deep: bool) -> None:
    """Note what the expression `step` makes of `value`, which stands for `_` in it."""
    view = step.replace("_", view, 1) if step.startswith("_") else step.replace("(_", f"({view}", 1)
    NAMES["_"] = value
    try:
        value = eval(step, {}, NAMES)
    except Exception as error:
        seen[view] = raised(error)
    else:
        describe(seen, view, value, deep)


def describe(seen: dict[str, Any], view: str, value: Any, deep: bool) -> None:
    if is_plain(value) and len(repr(value)) <= MAX_TEXT:
        is_portable = " at 0x" not in repr(value) and not express.is_local(repr(value))
        seen[view] = {"literal": repr(value)} if is_portable else {}
        return
    seen[view] = {}
    kind: Any = type(value)
    if kind is str or kind is bytes:
        look(seen, view, f"_[:{MAX_TEXT // 12}]", value, False)
        look(seen, view, "len(_)", value, False)
    elif deep and inspect.iscoroutine(value):
        look(seen, view, f"asyncio{DOT}run(_)", value, True)
    elif deep and isinstance(value, Iterator):
        look(seen, view, f"list(itertools{DOT}islice(_, 100))", value, False)
    elif not callable(value) and not kind.__name__.startswith("_"):
        if not isinstance(value, Set):
            look(seen, view, "repr(_)", value, False)
        if not deep:
            return
        if kind.__str__ is not object.__str__:
            look(seen, view, "str(_)", value, False)
        if isinstance(value, (Mapping, Sequence)) and kind not in (dict, list, tuple):
            look(seen, view, "dict(_)" if isinstance(value, Mapping) else "list(_)", value, False)
        if express.is_project(getattr(sys.modules.get(kind.__module__), "__file__", None) or ""):
            public = [name for name in dir(value) if name[0] != "_" and not callable(getattr(kind, name, None))]
            for name in public[:MAX_ATTRIBUTES]:
                look(seen, view, f"_.{name}", value, False)


def raised(error: BaseException) -> dict[str, Any]:
    if isinstance(error, (MemoryError, RecursionError)):
        raise Abandoned("slow")
    kinds = []
    for kind in type(error).__mro__:
        with suppress(express.Inexpressible):
            kinds.append(express.name_of(kind))
    return {"raised": kinds, "message": str(error)[:200]}


def note_variables(read: set[str]) -> None:
    """Collect the names of the environment variables that the project's own code looks up."""
    kind: Any = type(os.environ)
    get = kind.__getitem__

    def noting(environ: Any, name: str) -> Any:
        frame: Any = sys._getframe(1)
        while frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
            frame = frame.f_back
        if express.is_project(frame.f_code.co_filename) and re.fullmatch(r"[A-Z][A-Z0-9_]*|[a-z]+_\w+", str(name)):
            read.add(name)
        return get(environ, name)

    kind.__getitem__ = noting


def observe(call: str) -> dict[str, Any]:
    tree: Any = ast.parse(call, mode="eval")
    if not call.startswith("environ("):
        return views_of(tree)
    before = dict(os.environ)
    try:
        os.environ.update({each.arg: each.value.value for each in tree.body.keywords})
        return views_of(ast.Expression(tree.body.args[0]))
    finally:
        os.environ.clear()
        os.environ.update(before)


def views_of(tree: Any) -> dict[str, Any]:
    """By view: an expression in which `_` is the call's result, and `subject` the object whose method was called."""
    method = tree.body.func if isinstance(tree.body, ast.Call) else None
    subject = None
    seen: dict[str, Any] = {}
    try:
        if isinstance(method, ast.Attribute) and isinstance(method.value, ast.Call):
            subject = NAMES["subject"] = eval(compile(ast.Expression(method.value), "", "eval"), {}, NAMES)
            method.value = ast.copy_location(ast.Name("subject", ast.Load()), method)
        result = eval(compile(tree, "", "eval"), {}, NAMES)
    except (Exception, SystemExit) as error:
        return {"_": raised(error)}
    describe(seen, "_", result, True)
    if result is None and subject is not None:
        describe(seen, "subject", subject, True)
    return seen


def work(orders: dict[str, Any], first: int, progress: Any, log: int) -> None:
    """In a child process, which may die."""
    lines: set[int] = set()
    tracer = import_module("bugbot_watch").Tracer(lambda number, _: lines.add(number))
    variables: set[str] = set()
    note_variables(variables)
    strikes: Counter[str] = Counter()
    signal.signal(signal.SIGALRM, too_long)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    sys.addaudithook(refuse_effects)
    for index in range(first, first + 1 if orders["isolated"] else len(orders["calls"])):
        if time.monotonic() - STARTED > orders["seconds"]:
            return
        call = orders["calls"][index]
        progress[:] = index.to_bytes(8, "big")
        shape = " ".join(re.findall(r"(\w+)\(", call)[-1:])
        if strikes[shape] >= MAX_STRIKES:
            continue
        lines.clear()
        variables.clear()
        row: dict[str, Any] = {"index": index}
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, KILL_SECONDS)  # ends a loop inside C code
            signal.setitimer(signal.ITIMER_REAL, CALL_SECONDS, CALL_SECONDS)
            sys.settrace(tracer if tracer.places else None)
            try:
                row["views"] = observe(call)
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except BaseException as error:
            row["abandoned"] = str(error) if isinstance(error, Abandoned) else "error"
            strikes[shape] += row["abandoned"] == "slow"
        os.write(log, json.dumps(dict(row, lines=sorted(lines), variables=sorted(variables))).encode() + b"\n")


def main() -> None:
    with open(os.path.join(os.environ["BUGBOT_GUEST"], "calls.json"), "rb") as stream:
        orders = json.load(stream)
    sys.path[0] = os.getcwd()
    log = os.open(SCRATCH + "bugbot-calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for name in sorted(set(re.findall(rf"\w+{DOT}\w+", " ".join(orders["calls"])))):
        with suppress(BaseException):
            NAMES[name]
    import_module("bugbot_watch")
    warnings.simplefilter("ignore")
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    progress, first = mmap.mmap(-1, 8), 0
    while first < len(orders["calls"]) and time.monotonic() - STARTED < orders["seconds"]:
        progress[:] = first.to_bytes(8, "big")
        if os.fork() == 0:
            try:
                work(orders, first, progress, log)
            finally:
                os._exit(0)
        os.wait()
        first = int.from_bytes(progress[:], "big") + 1
    os._exit(0)


if __name__ == "__main__":
    main()
