"""Reading package.json's `test` script, to start its runner with a reporter of ours."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\&|;])+|&&|\|\||[&|;]""")
_DELEGATION = re.compile(
    r"(?:npm|pnpm|yarn)(?: -s| --silent)? (?:run(?:-script)? )?(?:-s |--silent )?([\w:.-]+)(?: --)?(.*)"
)
_BUILDS = re.compile(r"(?:npx )?(?:tsc(?!.*--noEmit)|tsup|tsdown|rollup|babel|esbuild|swc|vite build|unbuild)\b.*")
_RUNNERS = {"vitest": "vitest", "jest": "jest", "mocha": "mocha", "_mocha": "mocha", "react-scripts": "jest"}
_TAKES_A_PATH = re.compile(
    r"-[cr]|--(config|require|import|(experimental-)?loader|root(Dir)?|dir|file|project|env-file)"
)
_TAKES_A_PATTERN = re.compile(r"--(ignore|exclude|testPathIgnorePatterns)")
_OURS = re.compile(r"-R|--(reporters?|reporter-options?|test-reporter(-destination)?|outputFile)")
_UNWANTED = re.compile(r"--(watch(All)?|coverage|bail|experimental-test-coverage)([=.].*)?|-b|-w")


@dataclass
class TestCommand:
    """Words are kept as the script has them, quotes and globs included."""

    runner: str  # vitest, jest, mocha or node:test
    program: list[str]  # with the variables that are set for it
    arguments: list[str] = field(default_factory=list)
    build: list[str] = field(default_factory=list)  # the steps of the script that compile

    def options(self, is_path: Callable[[str], bool]) -> list[str]:
        """The arguments without those that choose test files."""
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        return [
            word
            for before, word in pairs
            if _TAKES_A_PATH.fullmatch(before)
            or _TAKES_A_PATTERN.fullmatch(before)
            or word.startswith("-")
            or not ("*" in word or "$(" in word or is_path(word.strip("'\"")))
        ]


def steps(scripts: Mapping[str, str], name: str, extra: str = "", seen: tuple[str, ...] = ()) -> Iterator[list[str]]:
    """The commands that a script runs, with `npm run` followed."""
    if name in seen or name not in scripts or len(seen) > 5:
        return
    yield from steps(scripts, f"pre{name}", seen=(*seen, name))
    words: list[str] = []
    for word in [*_WORD.findall(f"{scripts[name]} {extra}"), ";"]:
        if word not in ("&&", "||", ";", "&", "|"):
            words.append(word)
            continue
        other = _DELEGATION.fullmatch(" ".join(words))
        if other and other[1] in scripts:
            yield from steps(scripts, other[1], other[2], (*seen, name))
        elif words:
            yield words
        words = []


def test_commands(scripts: Mapping[str, str]) -> list[TestCommand]:
    """Each start of a known runner in the `test` script."""
    commands, build = [], []
    for words in steps(scripts, "test"):
        if _BUILDS.fullmatch(" ".join(words)):
            build.append(" ".join(words))
        elif command := _runner_command(words):
            command.build = list(build)
            commands.append(command)
    return commands


def _runner_command(words: list[str]) -> TestCommand | None:
    variables = [word for word in words if re.match(r"[A-Z_][A-Z0-9_]*=", word)]
    for place, word in enumerate(words):
        name, rest = re.sub(r"\.[cm]?js$", "", word.rpartition("/")[2]), words[place + 1 :]
        if name in ("node", "tsx") and "--test" in rest:
            return TestCommand(
                "node:test", [*variables, name], _without_reporting([each for each in rest if each != "--test"])
            )
        if name in _RUNNERS:
            if name == "react-scripts":
                return TestCommand("jest", [*variables, name, "test"], _without_reporting(rest[1:]))
            rest = rest[1:] if name == "vitest" and rest[:1] in (["run"], ["watch"]) else rest
            program = words[words.index("node") : place + 1] if "node" in words[:place] else [name.lstrip("_")]
            return TestCommand(_RUNNERS[name], [*variables, *program], _without_reporting(rest))
    return None


def _without_reporting(arguments: list[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not (_OURS.fullmatch(before) or _OURS.fullmatch(word.partition("=")[0]) or _UNWANTED.fullmatch(word))
        and not (_UNWANTED.fullmatch(before) and word in ("true", "false", "1"))
    ]


def default_command(runner: str) -> TestCommand:
    return TestCommand(runner, ["node" if runner == "node:test" else runner])
