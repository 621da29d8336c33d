"""Reading an exported snapshot on the host. Links are never followed."""

import os
import posixpath
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from bugbot.text import decode

TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "specs"})
DATA_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata", "test_data", "test-data", "node_modules"})
ASIDE_FOLDERS = DATA_FOLDERS | {"docs", "example", "examples", "samples", "templates", "third_party", "vendor"}


class Tree:
    """The regular files of a snapshot, by relative path. The top folder is ""."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = frozenset(_regular_files(path, ""))
        self.tests: dict[tuple[str, str], list[str]] = {}  # by toolchain and project, once looked for
        self._by_folder: dict[str, list[str]] = {}
        self._sorted = sorted(self.files)
        for file in self._sorted:
            self._by_folder.setdefault(file.rpartition("/")[0], []).append(file)
        self.folders = frozenset(above for folder in self._by_folder for above in upwards(folder))

    def data(self, file: str) -> bytes:
        """Empty for whatever is not a regular file of the tree."""
        return (self.path / file).read_bytes() if file in self.files else b""

    def text(self, file: str) -> str:
        return decode(self.data(file))

    def has(self, folder: str, *names: str) -> bool:
        return any(join(folder, name) in self.files for name in names)

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def under(self, folder: str) -> list[str]:
        if not folder:
            return self._sorted
        # "0" is the character after "/".
        return self._sorted[bisect_left(self._sorted, f"{folder}/") : bisect_left(self._sorted, f"{folder}0")]


@lru_cache(maxsize=8)
def open_tree(path: Path) -> Tree:
    return Tree(path)


def _regular_files(top: Path, prefix: str) -> Iterable[str]:
    with os.scandir(top / prefix) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _regular_files(top, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def ancestors(path: str) -> list[str]:
    """The folders that hold `path`, nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]


def upwards(folder: str) -> list[str]:
    return [folder, *ancestors(folder)] if folder else [""]


def relative(path: str, folder: str) -> str:
    if path and (not folder or path.startswith(f"{folder}/")):  # the usual case, and asked for every file of a tree
        return path[len(folder) :].lstrip("/")
    return posixpath.relpath(f"/{path}", f"/{folder}")


def in_folder_named(path: str, names: frozenset[str]) -> bool:
    return not names.isdisjoint(path.split("/")[:-1])


def stem(path: str) -> str:
    return posixpath.basename(path).split(".")[0]
