"""What bugbot needs to know about a language."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol

from bugbot.sandbox.base import Result
from bugbot.toolchains.host import Host
from bugbot.toolchains.outcomes import ProofRun, TestRun, headline
from bugbot.toolchains.tree import (
    ASIDE_FOLDERS,
    DATA_FOLDERS,
    TEST_FOLDERS,
    Tree,
    ancestors,
    in_folder_named,
    relative,
    stem,
)

GUEST = ".bugbot-run"  # where the files of guest/ lie in the sandbox's copy of the tree


class CannotRun(Exception):
    """A toolchain is missing, or preparing the job failed. The message gives cause and remedy."""


@dataclass
class Tools:
    """What a job needs in order to use a toolchain."""

    label: str = ""
    path: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    readable: list[Path] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    prelude: list[str] = field(default_factory=list)  # shell lines
    stamps: list[Path] = field(default_factory=list)  # these change when a dependency is installed


class Site(Protocol):
    """One project of one snapshot, ready to run commands."""

    tree: Tree
    root: str
    has_setup: bool

    def run(
        self,
        command: str,
        *,
        build: str = "",
        files: Mapping[str, bytes] | None = None,
        env: Mapping[str, str] | None = None,
        collect: Sequence[str] = (),
    ) -> Result:
        """Run a shell command in the project's folder. `build` comes first, and is not on the clock."""


class Toolchain(ABC):
    name: str
    suffixes: tuple[str, ...]
    manifests: tuple[str, ...]

    def __init__(self, host: Host) -> None:
        self.host = host

    def package_root(self, tree: Tree, path: str) -> str | None:
        """The nearest folder with a manifest. One among the tests is a test's data."""
        for folder in ancestors(path):
            is_data = in_folder_named(f"{folder}/", DATA_FOLDERS) or in_folder_named(folder, TEST_FOLDERS)
            if tree.has(folder, *self.manifests) and not is_data:
                return folder
        return None

    def project_root(self, tree: Tree, path: str) -> str:
        """The folder in which the tests for `path` are run."""
        return self.package_root(tree, path) or ""

    def test_files(self, tree: Tree, root: str) -> list[str]:
        if (self.name, root) not in tree.tests:
            tree.tests[self.name, root] = self._find_tests(tree, root)
        return list(tree.tests[self.name, root])

    def _find_tests(self, tree: Tree, root: str) -> list[str]:
        return [
            file
            for file in tree.under(root)
            if file.endswith(self.suffixes)
            and not in_folder_named(relative(file, root), DATA_FOLDERS)
            and relative(file, root).split("/")[0] not in ASIDE_FOLDERS
            and self.is_test(tree, file)
            and self.project_root(tree, file) == root
        ]

    def affected_tests(self, tree: Tree, root: str, changed: Sequence[str]) -> list[str] | None:
        """The test files that are changed, or that name a changed module. None when it takes the whole suite."""
        tests = self.test_files(tree, root)
        chosen = {file for file in changed if file in tests}
        for file in set(changed) - chosen:
            name = stem(file)
            if name in ("__init__", "index"):
                name = posixpath.basename(posixpath.dirname(file))
            mention = re.compile(rf"(?<![A-Za-z0-9]){re.escape(name.strip('_'))}(?![A-Za-z0-9])")
            named = {test for test in tests if mention.search(stem(test)) or mention.search(tree.text(test))}
            if not named or not file.endswith(self.suffixes):
                return None
            chosen |= named
        return sorted(chosen)

    def build_command(self, site: Site) -> str:
        """A `setup` to propose, when the project's tests need something built."""
        return ""

    @abstractmethod
    def package_name(self, tree: Tree, folder: str) -> str:
        """The name by which other manifests depend on the package in `folder`."""

    @abstractmethod
    def is_test(self, tree: Tree, file: str) -> bool: ...

    @abstractmethod
    def tools(self, site: Site) -> Tools:
        """Executes nothing. Raises CannotRun."""

    @abstractmethod
    def check(self, site: Site, changed: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def describe(self, site: Site, near: str) -> str: ...

    @abstractmethod
    def place_proof(self, tree: Tree, filename: str, near: str) -> str: ...

    @abstractmethod
    def prove(self, site: Site, path: str, source: bytes) -> ProofRun: ...

    @abstractmethod
    def test(self, site: Site, only: Sequence[str] | None) -> TestRun:
        """Run the project's tests: all, or at least those in the files `only`."""


def check_starts(site: Site, command: str) -> None:
    result = site.run(command)
    if result.exit_code:
        cause = headline(result.output)
        raise CannotRun(f"`{command}` fails in the sandbox ({cause}). Add the folder that it needs to `sandbox.read`")


def nearest_test(tests: Sequence[str], near: str) -> str | None:
    """The existing test beside which a new one about `near` belongs."""
    crowd = Counter(posixpath.dirname(test) for test in tests)
    words = set(near.split("/")[:-1])

    def closeness(test: str) -> tuple[int, ...]:
        folder = posixpath.dirname(test)
        own = set(folder.split("/")) - TEST_FOLDERS - {""}
        return len(own & words) - len(own - words), crowd[folder]

    return max(tests, key=closeness, default=None)


def proof_name(filename: str) -> str:
    """An identifier from a model's file name, without the words that mark a test."""
    words = re.findall(r"[a-z0-9]+", stem(filename.replace("\\", "/")).lower())
    return "_".join(word for word in words if word not in ("test", "spec"))[:60] or "proof"


@cache
def guest_files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("guest")
    return {f"{GUEST}/{file.name}": file.read_bytes() for file in sorted(folder.iterdir()) if file.is_file()}
