"""The sandbox jobs of the behaviour diff, on base and on head."""

import json
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from bugbot.behaviour.calls import Entry, Signature
from bugbot.behaviour.changed import Watched
from bugbot.behaviour.comparing import Outcome
from bugbot.toolchains.base import GUEST
from bugbot.toolchains.outcomes import RESULTS, TestRun, read_records
from bugbot.toolchains.python.toolchain import RECORDING, RUNNER, Python
from bugbot.toolchains.site import ProjectSite
from bugbot.toolchains.tree import open_tree, relative, stem
from bugbot.toolchains.workbench import Workbench

SEEDS, CALLS = "bugbot-seeds", "bugbot-calls"  # in the scratch folder
MAX_TEST_FILES = 20
GRACE_SECONDS = 2  # for a job that watches its own clock
Row = TypeVar("Row")


class Recorded(Struct):
    """One line from guest/bugbot_watch.py."""

    ran: int | None = None
    call: str = ""
    line: int = 0
    signature: Signature | None = None
    entry: Entry | None = None


class Sides:
    def __init__(self, bench: Workbench, base: Path, head: Path, root: str, watched: Sequence[Watched]) -> None:
        self.bench, self.base, self.head, self.root, self.watched = bench, base, head, root, watched
        self.python = Python(bench.host)
        self.runner = self.python.runner(self.site(head, 1))

    def site(self, tree: Path, seconds: float) -> ProjectSite:
        return self.bench.site(tree, self.bench.toolchain_of(".py"), self.root, seconds=max(seconds, 0.1))

    def guests(self, tree: Path, functions: Sequence[tuple[str, str]] = ()) -> dict[str, bytes]:
        lines = [(each.file, each.frame, each.line) for each in self.watched if tree == self.head]
        return {**guest_files(), f"{GUEST}/watch.json": json.dumps({"lines": lines, "functions": functions}).encode()}

    def record(self, functions: Sequence[tuple[str, str]], seconds: float) -> tuple[list[Recorded], TestRun | None]:
        """Run head's tests, the most relevant first. `functions` are modules and names to describe."""
        watch = 'python "$BUGBOT_GUEST/bugbot_watch.py"'
        tests = [relative(file, self.root) for file in self.relevant_tests()]
        result = self.site(self.head, seconds).run(
            f"{watch} signatures" + (f" & {watch} {self.runner} {shlex.join(tests)}; wait" if tests else ""),
            files=self.guests(self.head, functions),
            env=RECORDING,
            collect=[SEEDS, RESULTS],
        )
        return list(rows(result.collected.get(SEEDS, b""), Recorded)), read_records(result) if tests else None

    def relevant_tests(self) -> list[str]:
        tree = open_tree(self.head)
        modules = {stem(each.file).strip("_") for each in self.watched}
        names = {part for each in self.watched for part in each.function.split(".") if not part.startswith("__")}

        def relevance(file: str) -> tuple[bool, int]:
            words = set(re.findall(r"\w+", tree.text(file)))
            return any(module in stem(file) for module in modules), len(words & (names | modules))

        return sorted(self.python.test_files(tree, self.root), key=relevance, reverse=True)[:MAX_TEST_FILES]

    def evaluate(
        self, calls: Sequence[str], deadline: float, isolated: bool = False
    ) -> list[tuple[str, Outcome, Outcome]]:
        """The calls that both sides got to, in order. `isolated` gives each a process of its own."""
        seconds = deadline - time.monotonic()
        orders = json.dumps({"calls": calls, "seconds": seconds, "isolated": isolated}).encode()

        def on(tree: Path) -> dict[int, Outcome]:
            result = self.site(tree, seconds + GRACE_SECONDS).run(
                'python "$BUGBOT_GUEST/bugbot_calls.py"',
                files={**self.guests(tree), f"{GUEST}/calls.json": orders},
                collect=[CALLS],
            )
            return {each.index: each for each in rows(result.collected.get(CALLS, b""), Outcome)}

        if not calls or seconds <= 0:
            return []
        with ThreadPoolExecutor(2) as pool:
            base, head = pool.map(on, (self.base, self.head))
        return [(call, base[n], head[n]) for n, call in enumerate(calls) if n in base and n in head]

    def run_tests(self, tree: Path, files: Mapping[str, str], seconds: float) -> TestRun:
        names = shlex.join(relative(path, self.root) for path in files)
        laid = {path: source.encode() for path, source in files.items()}
        command = f"{RUNNER} test {self.runner} {names}"
        return read_records(self.site(tree, seconds).run(command, files=laid, env=RECORDING, collect=[RESULTS]))


def rows(log: bytes, kind: type[Row]) -> Iterator[Row]:
    decoder = msgspec.json.Decoder(kind)
    for line in log.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # half a line, or a lone surrogate
            yield decoder.decode(line)


@cache
def guest_files() -> dict[str, bytes]:
    return {f"{GUEST}/{file.name}": file.read_bytes() for file in Path(__file__).with_name("guest").glob("*.py")}
