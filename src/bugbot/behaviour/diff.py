"""The behaviour diff of one Python project, from its two trees to proved differences and what was not reached."""

import ast
import posixpath
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bugbot.behaviour import changed, old_tests
from bugbot.behaviour.calls import callee_of, readable, unwrap
from bugbot.behaviour.changed import Watched
from bugbot.behaviour.comparing import Difference
from bugbot.behaviour.hints import values_for
from bugbot.behaviour.mutating import Mutator
from bugbot.behaviour.proofs import Exhibit, proved, shown, test_source
from bugbot.behaviour.search import Search, in_turns
from bugbot.behaviour.sides import Recorded, Sides
from bugbot.text import count, digest, some
from bugbot.toolchains.outcomes import TestRun
from bugbot.toolchains.python.toolchain import module_name
from bugbot.toolchains.tree import join, open_tree
from bugbot.toolchains.workbench import Workbench

MAX_SHOWN = 10
MAX_OLD_TESTS = 3  # of those shown, while other differences wait
SPARES = 4  # some proofs do not hold
MAX_DESCRIBED = 200
EDITED_WEIGHT = 4  # of the constants that only one side has
# When each step ends, as a share of the budget.
RECORDED, EXPLORED, CONFIRMED, SHRUNK = 0.33, 0.7, 0.78, 0.88
MIN_PROOF_SECONDS = 10  # what was found is not thrown away for want of a few seconds
Versions = tuple[bytes, bytes]  # of a file, on base and on head


@dataclass
class Result:
    exhibits: list[Exhibit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    leads: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


class Diff:
    def __init__(self, bench: Workbench, base: Path, head: Path, root: str, seconds: float) -> None:
        self.started, self.seconds = time.monotonic(), seconds
        self.watched: list[Watched] = []
        self.sides = Sides(bench, base, head, root, self.watched)
        self.described: list[list[tuple[str, str]]] = []
        self.constants: list[str | int] = []
        self.old_tests: dict[str, tuple[bytes, list[str]]] = {}
        self.result = Result()

    def add_source(self, path: str, versions: Versions) -> None:
        """Raises SyntaxError."""
        before, after = map(changed.parse, versions)
        lines = changed.watched_lines(path, before, after)
        self.watched += lines
        module, names = module_name(open_tree(self.sides.head), path), {each.function for each in lines}
        old = dict(changed.functions(before))
        self.described.append([(module, name) for name in changed.with_callers(after, names) if name in old])
        had, has = (changed.constants_in(side, names) for side in (before, after))
        self.constants += [*sorted(had | has, key=repr), *sorted(had ^ has, key=repr) * EDITED_WEIGHT]

    def add_tests(self, path: str, versions: Versions) -> None:
        """Raises SyntaxError."""
        if names := old_tests.edited_tests(*versions):
            self.old_tests[path] = versions[0], names

    def time_at(self, share: float) -> float:
        return self.started + self.seconds * share

    def run(self, hint_cache: Path, is_known: Callable[[str, int], bool]) -> Result:
        """`is_known` tells the places that have had their finding."""
        search = Search(self.sides, Mutator(self.constants, lambda hint: values_for(hint, hint_cache)))
        left = self.time_at(RECORDED) - time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            failing = pool.submit(self.failing_old_tests, left)
            described = in_turns(self.described)[:MAX_DESCRIBED]
            recorded, tests = self.sides.record(described, left) if self.watched else ([], None)
            search.explore(recorded, self.started, self.time_at(EXPLORED))
        candidates = search.candidates()
        places = [self.watched[search.blame(group[0])] for group in candidates]
        fresh = [group for group, at in zip(candidates, places, strict=True) if not is_known(at.file, at.line)]
        stable = search.stable(fresh[: 3 * MAX_SHOWN], self.time_at(CONFIRMED))
        smallest = search.shrunk(stable[: MAX_SHOWN + SPARES], self.time_at(SHRUNK))
        calls = [self.exhibit(each, self.watched[search.blame(each)]) for each in smallest]
        old = [each for each in failing.result() if not is_known(each.file, each.line)]
        exhibits = list({each.path: each for each in [*calls, *old]}.values())
        holding = proved(self.sides, exhibits, max(self.time_at(1) - time.monotonic(), MIN_PROOF_SECONDS))
        first_old = [each for each in holding if each in old][:MAX_OLD_TESTS]
        self.result.exhibits = [*first_old, *(each for each in holding if each not in first_old)][:MAX_SHOWN]
        self.note_reach(search, recorded, tests, len(fresh) + len(old) - len(self.result.exhibits))
        return self.result

    def exhibit(self, difference: Difference, place: Watched) -> Exhibit:
        call = shown(difference)
        name = f"{callee_of(unwrap(difference.call)[0]).strip('_')}_{digest(call, length=6)}.py"
        return Exhibit(
            file=place.file,
            line=place.line,
            title=f"{brief(call, 80)} gave {brief(difference.base, 40)}, now {brief(difference.head, 50)}",
            input=call,
            detail=f"On base it gives {brief(difference.base, 600)}. On head it gives {brief(difference.head, 600)}.",
            path=self.sides.bench.place_proof(self.sides.head, name, place.file),
            source=test_source(difference, self.sides.runner),
        )

    def failing_old_tests(self, seconds: float) -> list[Exhibit]:
        if not self.old_tests:
            return []
        files = {beside(path, "all"): old_tests.only(*each) for path, each in self.old_tests.items()}
        run = self.sides.run_tests(self.sides.head, files, seconds)
        if run.problem:
            self.result.notes.append("Base's versions of the edited tests did not all get to run on head.")
        by_file = []
        for path, (source, names) in self.old_tests.items():
            failed = [each for each in run.having("failed") if each.file == beside(path, "all")]
            words = {each.id.partition("[")[0].replace("::", ".").rpartition(".")[2] for each in failed}
            unloadable = names[:1] if any(each.covers for each in failed) else []
            failing = [name for name in names if name.rpartition(".")[2] in words] or unloadable
            by_file.append([(path, source, name) for name in failing])
        return [self.old_test_exhibit(*each) for each in in_turns(by_file)[:MAX_SHOWN]]

    def old_test_exhibit(self, path: str, source: bytes, name: str) -> Exhibit:
        edited = dict(changed.functions(changed.parse(open_tree(self.sides.head).data(path)))).get(name)
        original = dict(changed.functions(changed.parse(source)))[name]
        return Exhibit(
            file=path,
            line=edited.lineno if edited else 1,
            title=f"{name} fails as base had it, and the change {'edits' if edited else 'removes'} it",
            input="",
            detail=f"The test on base:\n{ast.unparse(original)}",
            path=beside(path, name),
            source=old_tests.only(source, [name]),
        )

    def note_reach(self, search: Search, recorded: Sequence[Recorded], tests: TestRun | None, unshown: int) -> None:
        functions = {(each.file, each.function): each.function for each in self.watched}
        reached = {(self.watched[number].file, self.watched[number].function) for number in search.runs}
        if functions:
            note = f"The behaviour diff compared {count(search.compared, 'call')}, reaching {len(reached)} of "
            note += count(len(functions), "changed function")
            missed = [name for key, name in functions.items() if key not in reached]
            note += f". Not reached: {some(missed)}" if missed else ""
            self.result.notes.insert(0, note + (". Not all tests got to run" if tests and tests.problem else "") + ".")
        if unshown > 0:
            self.result.notes.append(f"{count(unshown, 'further difference')}: unstable, unproved or beyond the cap.")
        if tests and tests.having("passed"):
            ran = {row.ran for row in recorded}
            self.note_untested([each for number, each in enumerate(self.watched) if each.is_new and number not in ran])
        for place, call in {place: call for call, place in reversed(search.slow)}.items():
            self.result.leads[place.file].append(f"{brief(readable(call), 200)} ran out of time or memory on head only")

    def note_untested(self, untested: Sequence[Watched]) -> None:
        lines: Mapping[tuple[str, str], list[str]] = defaultdict(list)
        for each in untested:
            lines[each.file, each.function].append(str(each.line))
        for (file, function), numbers in lines.items():
            self.result.leads[file].append(f"{function}: no test was seen to run line {some(numbers, 8)}")


def beside(path: str, name: str) -> str:
    """A new file next to a test file, so that it finds the same fixtures and helpers."""
    return join(posixpath.dirname(path), f"test_as_before_{digest(path, name, length=6)}.py")


def brief(value: object, most: int) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
