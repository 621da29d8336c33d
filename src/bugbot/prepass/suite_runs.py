"""The test suites that a change can break, and running one of them on one tree."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bugbot.sandbox.base import SCRATCH
from bugbot.text import digest, is_under
from bugbot.toolchains.base import CannotRun, Toolchain
from bugbot.toolchains.junit import JUNIT, read_junit
from bugbot.toolchains.outcomes import RESULTS, TestRun, by_exit_code, read_records, stopped_early
from bugbot.toolchains.projects import all_projects, reachable_roots
from bugbot.toolchains.site import ProjectSite, configured
from bugbot.toolchains.tree import Tree, join, open_tree
from bugbot.toolchains.workbench import Workbench

# Tests in these languages are seen, so that their repository does not pass for one without tests.
OTHER_LANGUAGES = (
    ".java",
    ".kt",
    ".scala",
    ".rb",
    ".php",
    ".cs",
    ".swift",
    ".ex",
    ".exs",
    ".dart",
    ".c",
    ".cc",
    ".cpp",
)


@dataclass(frozen=True)
class Suite:
    """Either a toolchain's own way to test the project in `root`, or a configured command."""

    root: str
    toolchain: Toolchain | None = None
    command: str = ""

    def __str__(self) -> str:
        kind = f"The {self.toolchain.name} tests" if self.toolchain else "The tests of the `test` command"
        return f"{kind} in {self.root}" if self.root else kind

    def exists(self, tree: Tree) -> bool:
        if self.toolchain:
            return bool(self.toolchain.test_files(tree, self.root))
        return not self.root or self.root in tree.folders


def find_suites(bench: Workbench, trees: Sequence[Tree], changed: Sequence[str]) -> list[Suite]:
    """Every configured command, and the detected suites that the change reaches and no command stands in for."""
    custom = [
        Suite(join(folder), command=project.test)
        for folder, project in configured(bench.config).items()
        if project.test
    ]
    suites = []
    for tree in trees:
        for toolchain in bench.toolchains:
            # A file in no known language, such as a schema, may matter to any project that is near it.
            own = [
                file
                for file in changed
                if bench.toolchain_of(file) is toolchain
                or (bench.toolchain_of(file) is None and _may_matter(bench, toolchain, tree, file))
            ]
            roots = reachable_roots(toolchain, tree, own) if own else set()
            suites += [Suite(root, toolchain) for root in sorted(roots)]
    if not any(suite.exists(tree) for suite in suites for tree in trees):
        suites = [Suite(root, toolchain) for tree in trees for toolchain, root in all_projects(bench.toolchains, tree)]
    suites = [suite for suite in suites if not any(is_under(suite.root, other.root) for other in custom)]
    return [suite for suite in dict.fromkeys([*custom, *suites]) if any(suite.exists(tree) for tree in trees)]


def _may_matter(bench: Workbench, toolchain: Toolchain, tree: Tree, file: str) -> bool:
    """No other language's package is nearer to the file."""
    roots = {each: each.package_root(tree, file) or "" for each in bench.toolchains}
    return roots[toolchain] == max(roots.values(), key=len)


def unknown_tests(tree: Tree, changed: Sequence[str]) -> list[str]:
    """Test files in a changed language that no toolchain runs."""
    suffixes = tuple({os.path.splitext(file)[1] for file in changed if file.endswith(OTHER_LANGUAGES)})
    return [file for file in tree.under("") if file.endswith(suffixes) and _named_like_a_test(file)]


def _named_like_a_test(file: str) -> bool:
    *folders, name = os.path.splitext(file)[0].split("/")
    return name.endswith(("Test", "Tests", "Spec", "_test", "_spec")) or (
        "test" in "".join(folders) and name.startswith("test")
    )


class SuiteRunner:
    def __init__(self, bench: Workbench, suite: Suite, cache: Path) -> None:
        self.bench, self.suite, self.cache = bench, suite, cache

    def cached(self, tree: Path, only: Sequence[str] | None, attempt: int = 0) -> TestRun:
        """A run that was cut short is never kept."""
        if not self.suite.exists(open_tree(tree)) or only == []:
            return TestRun()
        try:
            site = self._site(tree)
            key = digest(tree.name, str(self.suite), self.suite.command, site.fingerprint(), repr(only), str(attempt))
            file = self.cache / f"suite-{key}.json"
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(file.read_bytes(), type=TestRun)
            run = self.suite.toolchain.test(site, only) if self.suite.toolchain else self._run_command(site)
        except CannotRun as error:
            return TestRun(problem=str(error))
        if not run.problem:
            with suppress(OSError):  # a full disk costs only time
                self.cache.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self.cache) as folder:
                    draft = Path(folder, file.name)
                    draft.write_bytes(msgspec.json.encode(run))
                    draft.replace(file)
        return run

    def _site(self, tree: Path) -> ProjectSite:
        seconds = self.bench.config.test_minutes * 60
        return self.bench.site(tree, self.suite.toolchain, self.suite.root, seconds=seconds)

    def _run_command(self, site: ProjectSite) -> TestRun:
        """pytest and unittest report each test by themselves, wherever the command starts them."""
        command, root = self.suite.command, self.suite.root
        env = {"BUGBOT_RESULTS": f"{SCRATCH}/{RESULTS}", "PYTEST_PLUGINS": "bugbot_record"}
        result = site.run(command, env=env, collect=[RESULTS, JUNIT])
        whole = by_exit_code(result, command, ".bugbot/config.yaml", root)
        if junit := read_junit(result.collected.get(JUNIT, b""), site.tree, root, ".bugbot/config.yaml"):
            run = TestRun(outcomes=junit, problem=stopped_early(result) if result.timed_out else "")
        elif result.collected.get(RESULTS):
            run = read_records(result)
        else:
            return whole
        if result.exit_code and not run.having("failed") and run.outcomes:
            run.outcomes |= whole.outcomes  # another step of the command failed
            run.problem = run.problem or whole.problem
        return run
