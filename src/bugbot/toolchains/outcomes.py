"""What running tests and proofs gives, and how to read a runner's words."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import Struct

from bugbot.sandbox.base import Result
from bugbot.text import trim

RESULTS, LOADED = "bugbot-results", "bugbot-loaded"  # in the scratch folder
OUTPUT_LIMIT = 4000

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class ProofRun:
    status: Literal["passed", "failed", "error"]  # error: it did not run, so it says nothing about the code
    output: str
    summary: str  # the one line that best says how it failed
    loaded: frozenset[str] | None  # the files that the run opened or imported; None when unknown


class Outcome(Struct, kw_only=True):
    """One test. `file` is relative to the repository, and `id` starts with it."""

    id: str
    file: str
    status: Status
    line: int = 1
    output: str = ""
    covers: str | None = None  # the folder, file or class whose tests could not run because of this failure


class TestRun(Struct, kw_only=True):
    outcomes: dict[str, Outcome] = {}
    problem: str = ""  # why the run is not whole: cause and remedy
    notes: list[str] = []
    by_exit_code: bool = False

    def having(self, *statuses: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status in statuses]


class _Record(Struct):
    """One line from a recorder in `guest/`."""

    started: Outcome | None = None
    ended: Outcome | None = None
    note: str = ""
    finished: bool = False


def index(outcomes: Iterable[Outcome]) -> dict[str, Outcome]:
    """By id. Of several results with one id the worst stands."""
    rank = {"skipped": 0, "passed": 1, "failed": 2}
    by_id: dict[str, Outcome] = {}
    for outcome in outcomes:
        outcome.id = re.sub(r"\bat 0x[0-9a-f]+", "at 0x", outcome.id)
        outcome.output = trim(plain(outcome.output), OUTPUT_LIMIT) if outcome.status != "passed" else ""
        if outcome.id not in by_id or rank[outcome.status] > rank[by_id[outcome.id].status]:
            by_id[outcome.id] = outcome
    return by_id


def read_records(result: Result) -> TestRun:
    records = []
    for line in result.collected.get(RESULTS, b"").splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a killed run leaves half a line
            records.append(msgspec.json.decode(line, type=_Record))
    ended = [record.ended for record in records if record.ended]
    ended_ids = {outcome.id for outcome in ended}
    cut_short = [record.started for record in records if record.started and record.started.id not in ended_ids]
    run = TestRun(notes=[record.note for record in records if record.note])
    if not any(record.finished for record in records):
        during = f" during {cut_short[-1].id}" if cut_short else ""
        run.problem = stopped_early(result, during)
    if not result.timed_out:
        for outcome in cut_short:
            outcome.output = f"{result.output[-OUTPUT_LIMIT // 2 :]}\nError: the process died during this test"
        ended += cut_short
    run.outcomes = index(ended)
    return run


def read_loaded(result: Result, files: frozenset[str]) -> frozenset[str] | None:
    """A "*" in the log says that the run started a program whose reads are not seen."""
    lines = frozenset(os.fsdecode(result.collected.get(LOADED, b"*")).splitlines())
    return None if "*" in lines or result.timed_out else lines & files


def stopped_early(result: Result, during: str = "") -> str:
    if result.timed_out:
        return f"time ran out{during}. Raise `test_minutes`, or set `test` to a quicker command"
    cause = f"the runner stopped{during} with exit code {result.exit_code} ({headline(result.output)})"
    return f"{cause}. {remedy(setup_cause(result.output))}"


def by_exit_code(result: Result, command: str, file: str, root: str) -> TestRun:
    """The whole command as one test, for runners that give no result per test."""
    if result.timed_out or result.exit_code in (126, 127):
        return TestRun(problem=stopped_early(result))
    outcome = Outcome(id=f"{root or '.'}::{command}", file=file, status="passed")
    if result.exit_code:
        outcome.status, outcome.covers = "failed", root
        outcome.output = result.output or f"exit code {result.exit_code}"
    note = f"`{command}` gives no result per test: it counts as one test"
    return TestRun(outcomes=index([outcome]), notes=[note], by_exit_code=True)


def proof_from_tests(run: TestRun, result: Result) -> ProofRun:
    if failed := run.having("failed"):
        output = "\n\n".join(outcome.output for outcome in failed)
        return ProofRun("failed", trim(output, OUTPUT_LIMIT), headline(failed[0].output), None)
    if result.timed_out:
        return proof_from_script(result)
    if run.problem:
        return not_run(f"the runner stopped: {headline(result.output)}", result.output)
    if run.having("passed"):
        return ProofRun("passed", "", "", None)
    if skipped := run.having("skipped"):
        return not_run("every test in the proof was skipped", skipped[0].output)
    return not_run("the runner found no test in the proof", result.output)


def proof_from_script(result: Result) -> ProofRun:
    output = trim(plain(result.output).strip(), OUTPUT_LIMIT)
    if result.timed_out:
        return ProofRun("failed", output, "timed out", None)
    if result.exit_code in (126, 127):
        return not_run(headline(output), output)
    if result.exit_code:
        return ProofRun("failed", output, headline(output) if output else f"exit code {result.exit_code}", None)
    return ProofRun("passed", output, "", None)


def not_run(why: str, output: str = "") -> ProofRun:
    return ProofRun("error", trim(plain(output).strip() or why, OUTPUT_LIMIT), why, None)


def plain(output: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)


_HEADLINES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^E   (\S.*)",  # pytest
        r"^ *((?:[\w.]*(?:Error|Exception|Exit)|ERROR|error|panic)(?: ?\[\w+\])?:.*(?:(?<=:)\n\s*\S.*)?)",
        r"panicked at .*:\n(.*(?:\n  left: .*\n right: .*)?)",
        r"^ *(?:\S+\.go:\d+(?::\d+)?): (.+)",
    )
]


def headline(output: str) -> str:
    """The line that best says what went wrong."""
    text = plain(output)
    # Of chained Python exceptions, the last one ended the run.
    text = re.split(r"^(?:During handling of the above|The above exception was the direct).*", text, flags=re.M)[-1]
    found = next((match[1] for pattern in _HEADLINES if (match := pattern.search(text))), None)
    line = found or next(reversed(text.strip().splitlines()), "no output")
    return " ".join(line.split())[:300].removesuffix(".")


_SETUP_CAUSES = [
    (r"No module named '?([\w.]+)", "module {} is missing"),
    (
        r"(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['\"]?([^'\"\s]+)",
        "module {} is missing",
    ),
    (r"(?:no required module provides package|no matching package named) `?([^\s`;]+)", "module {} is missing"),
    (r"fixture '(\w+)' not found", "fixture {} is missing"),
    (r"([\w.-]+): (?:command )?not found$", "program {} is missing"),
    (r"async def functions are not natively supported", "an async plug-in for pytest is missing"),
    (r"Connection refused|ECONNREFUSED|connection to server .* failed", "a server that they need is not running"),
    (r"Network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|GOPROXY=off", "they need the network"),
]


def setup_cause(output: str) -> str:
    """What is lacking, when a failure looks like a fault of the set-up and not of the code. Else empty."""
    for pattern, cause in _SETUP_CAUSES:
        if match := re.search(pattern, output, re.MULTILINE):
            return cause.format(*match.groups())
    return ""


def remedy(cause: str) -> str:
    if cause.endswith("missing"):
        return "Install the project's test dependencies in the checkout, or set `setup` if something must be built"
    if cause:
        return "The sandbox has no network: set `services`, or set `test` to the tests that need none"
    return "Set `test`, `setup` or `env` in .bugbot/config.yaml so that they run"
