"""Starting vitest, jest, mocha and node:test, and reading their results."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct

from bugbot.sandbox.base import SCRATCH, Result
from bugbot.text import decode
from bugbot.toolchains.base import Site
from bugbot.toolchains.node.scripts import TestCommand
from bugbot.toolchains.outcomes import LOADED, RESULTS, Outcome, Status, TestRun, index, read_records, stopped_early
from bugbot.toolchains.tree import join, relative

_TREE = "bugbot-tree"
_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}
_REPORTING = {
    "vitest": 'run --no-cache --coverage.enabled=false --bail=0 --reporter=json --outputFile="$BUGBOT_RESULTS"',
    "jest": "--ci --coverage=false --bail=0 --watchman=false --forceExit --testLocationInResults "
    '--json --outputFile="$BUGBOT_RESULTS"',
    "mocha": '--exit --no-bail --no-parallel --reporter "$BUGBOT_GUEST/mocha-reporter.cjs"',
    "node:test": '--test --test-reporter="$BUGBOT_GUEST/node-reporter.cjs"',
}


class _Location(Struct):
    line: int = 1


class _Assertion(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None
    location: _Location | None = None


class _File(Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Assertion]
    message: str | None = None


class _Report(Struct, rename="camel"):
    """Jest's JSON format, which vitest shares."""

    test_results: list[_File]


def run_tests(
    site: Site,
    command: TestCommand,
    only: Sequence[str] | None,
    files: Mapping[str, bytes] | None = None,
) -> tuple[TestRun, Result]:
    """With `files`, which is a proof, what gets loaded is logged too."""
    arguments, env = command.arguments, {"BUGBOT_RESULTS": f"{SCRATCH}/{RESULTS}", "CI": "true"}
    if only:
        arguments = command.options(lambda word: join(site.root, word) in site.tree.files | site.tree.folders)
        arguments += ["--runTestsByPath"] * (command.runner == "jest")
        prefix = "" if command.runner == "vitest" else "./"
        arguments += [shlex.quote(prefix + relative(file, site.root)) for file in only]
        env["BUGBOT_ONLY"] = json.dumps(list(only)) if len(only) <= 500 else ""
    if files:
        env["BUGBOT_LOADED"] = f"{SCRATCH}/{LOADED}"
    line = " ".join([*command.program, _REPORTING[command.runner], *arguments])
    # The reports hold absolute paths, and where the tree lies depends on the sandbox.
    script = f'printf %s "$BUGBOT_TREE" >"$HOME/{_TREE}"; {line}'
    build = " && ".join(command.build)
    result = site.run(script, build=build, files=files, env=env, collect=[RESULTS, LOADED, _TREE])
    return (read_jest_report if command.runner in ("jest", "vitest") else read_records)(result), result


def read_jest_report(result: Result) -> TestRun:
    top = decode(result.collected.get(_TREE, b"")) + "/"
    try:
        report = msgspec.json.decode(decode(result.collected.get(RESULTS, b"")).replace(top, ""), type=_Report)
    except msgspec.DecodeError:
        return TestRun(problem=stopped_early(result))
    run = TestRun(outcomes=index(outcome for file in report.test_results for outcome in _outcomes(file)))
    if result.exit_code and run.outcomes and not run.having("failed"):
        output = result.output or "Error: the runner failed outside any test, as it does on an unhandled rejection"
        file = report.test_results[0].name
        run.outcomes |= index([Outcome(id="(outside any test)", file=file, status="failed", output=output)])
    return run


def _outcomes(file: _File) -> Iterator[Outcome]:
    seen: Counter[str] = Counter()
    for test in file.assertion_results:
        name = " > ".join(filter(None, [*test.ancestor_titles, test.title]))
        seen[name] += 1
        yield Outcome(
            id=f"{file.name}::{name}" + (f" #{seen[name]}" if seen[name] > 1 else ""),
            file=file.name,
            status=_STATUSES.get(test.status, "skipped"),
            line=test.location.line if test.location else 1,
            output=_own_frames("\n".join(test.failure_messages or [])),
        )
    if file.status == "failed" and not any(test.status == "failed" for test in file.assertion_results):
        yield Outcome(
            id=file.name, file=file.name, status="failed", output=_own_frames(file.message or ""), covers=file.name
        )


def _own_frames(output: str) -> str:
    foreign = ("node_modules/", "node:", "<anonymous>)")
    lines = output.splitlines()
    return "\n".join(
        line for line in lines if not (line.lstrip().startswith("at ") and any(word in line for word in foreign))
    )
