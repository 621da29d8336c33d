"""The project's own linters. They run in the sandbox, with base's settings on both sides."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugbot.prepass.results import Hit
from bugbot.text import decode
from bugbot.toolchains.base import CannotRun
from bugbot.toolchains.node.toolchain import TYPESCRIPT, Node
from bugbot.toolchains.outcomes import RESULTS, headline, setup_cause
from bugbot.toolchains.tree import DATA_FOLDERS, Tree, ancestors, in_folder_named, join, relative
from bugbot.toolchains.workbench import Workbench

SECONDS = 120


@dataclass(frozen=True)
class Linter:
    name: str
    suffixes: tuple[str, ...]
    switches: dict[str, str]  # a file name pattern, and text in that file, that show that the project uses it
    command: str  # runs in the folder of that file; {files} are the changed ones
    pattern: str  # one hit a line, with the groups file, line, message, and code if there is one
    settings: tuple[str, ...] = ()  # more patterns of files that are taken from base


LINTERS = [
    Linter(
        "eslint",
        Node.suffixes,
        {"eslint.config.*": "", ".eslintrc*": "", "package.json": '"eslintConfig"'},
        'eslint --no-inline-config --format "$BUGBOT_GUEST/eslint-format.cjs" {files}',
        r"(?P<file>.+?):(?P<line>\d+): \[(?P<code>.+?)\] (?P<message>.+)",
        (".eslintignore",),
    ),
    Linter(
        "tsc",
        TYPESCRIPT,
        {"tsconfig.json": ""},
        "tsc --noEmit --pretty false",
        r"(?P<file>.+?)\((?P<line>\d+),\d+\): error (?P<code>TS\d+): (?P<message>.+)",
        ("tsconfig*.json",),
    ),
    Linter(
        "mypy",
        (".py",),
        {"mypy.ini": "", ".mypy.ini": "", "pyproject.toml": "[tool.mypy", "setup.cfg": "[mypy"},
        "python -m mypy --no-pretty --show-error-codes --cache-dir=/dev/null {files}",
        r"(?P<file>.+?):(?P<line>\d+):[\d:]* error: (?P<message>.+?)  \[(?P<code>[\w-]+)\]",
    ),
    Linter(
        "go vet",
        (".go",),
        {"go.mod": ""},
        "go vet ./...",
        r"(?:vet: )?(?P<file>\S+?\.go):(?P<line>\d+):\d+: (?P<message>.+)",
    ),
]


def in_use(base: Tree, head: Tree, changed: Sequence[str]) -> Iterator[tuple[Linter, str, list[str]]]:
    """Each linter that base has set up for changed files, with its folder and those files."""
    for linter in LINTERS:
        by_folder: dict[str, list[str]] = {}
        for file in changed:
            if _is_switch(linter, head, file):
                continue
            if file in head.files and file.endswith(linter.suffixes) and not in_folder_named(file, DATA_FOLDERS):
                set_up = (
                    folder
                    for folder in ancestors(file)
                    if any(_is_switch(linter, base, each) for each in base.in_folder(folder))
                )
                if (folder := next(set_up, None)) is not None:
                    by_folder.setdefault(folder, []).append(file)
        yield from ((linter, folder, files) for folder, files in by_folder.items())


def _is_switch(linter: Linter, tree: Tree, file: str) -> bool:
    name = posixpath.basename(file)
    return any(fnmatch.fnmatch(name, pattern) and text in tree.text(file) for pattern, text in linter.switches.items())


def _settings(linter: Linter, tree: Tree) -> set[str]:
    def is_setting(file: str) -> bool:
        name = posixpath.basename(file)
        return name != "go.mod" and (
            _is_switch(linter, tree, file) or any(fnmatch.fnmatch(name, each) for each in linter.settings)
        )

    return set(filter(is_setting, tree.files))


def run_linter(
    bench: Workbench, linter: Linter, base: Tree, tree: Tree, folder: str, files: Sequence[str]
) -> list[Hit]:
    """Raises CannotRun."""
    if not files and "{files}" in linter.command:
        return []
    kept = {file: base.data(file) for file in _settings(linter, base)}
    added = sorted(_settings(linter, tree) - set(kept))
    kept |= {file: base.data(file) for file in added if file in base.files}
    # A new package's tsconfig.json is not dropped: without it, its files would be checked under the wrong one.
    dropped = [
        f"./{relative(file, folder)}" for file in added if file not in kept and posixpath.dirname(file) in base.folders
    ]
    command = linter.command.replace("{files}", shlex.join(f"./{relative(file, folder)}" for file in files))
    script = f'rm -f -- {shlex.join(dropped)}; {command} >"$HOME/{RESULTS}" 2>&1'
    site = bench.site(tree.path, bench.toolchain_of(linter.suffixes[0]), folder, files, SECONDS)
    result = site.run(script, files=kept, collect=[RESULTS])
    output = decode(result.collected.get(RESULTS, b""))
    hits = [
        Hit(
            tool=linter.name,
            code=match.groupdict().get("code", "vet"),
            file=join(folder, match["file"]),
            line=int(match["line"]),
            message=match["message"],
            certain=False,
        )
        for match in re.finditer(rf"^{linter.pattern}$", output, re.MULTILINE)
    ]
    if result.timed_out:
        raise CannotRun(f"it takes more than {SECONDS} seconds")
    if result.exit_code and not hits and (output.strip() or result.exit_code != 1):
        raise CannotRun(setup_cause(output) or headline(output))
    return [hit for hit in hits if hit.file in tree.files]
