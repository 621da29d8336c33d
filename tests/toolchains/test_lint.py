import pytest

UNDEFINED = "def f():\n    return absent\n"


def found(report):
    assert report.problems == []
    return [(hit.code, hit.line, hit.certain) for hit in report.hits]


@pytest.fixture
def repo_without_sandbox(repo):
    repo.backend = "none"
    return repo


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (UNDEFINED, [("F821", 2, True)]),
        ("# ruff: noqa\ndef f():\n    return absent  # noqa\n", [("F821", 3, True)]),
        ("def f(:\n    ((\n", [("invalid-syntax", 1, True)]),
        ("return 1\n", [("F706", 1, True)]),
        ("def f(x=[]):\n    return x\n", [("B006", 1, False)]),
        ("import os,sys\nx=1;y=2\n", []),
        ("type A[T] = list[T]\nx = t'{A}'\ntry:\n    pass\nexcept KeyError, OSError:\n    pass\n", []),
        ("from os import *\nprint(absent)\n", []),
        ("def f(x: 'Absent', y: Absent): pass\n", [("F821", 1, False)] * 2),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    X = Absent\n", [("F821", 3, False)]),
        ("import sys\nif sys.version_info < (3,):\n    text = unicode\n", [("F821", 3, False)]),
        ("globals().update(late=1)\nprint(late)\n", [("F821", 2, False)]),
        ("print(shout)\n", [("F821", 1, False)]),
    ],
)
def test_ruff(repo_without_sandbox, source, expected):
    base = {"a.py": "", "boot.py": "import builtins\nbuiltins.shout = print\n"}
    head = {"a.py": source, "ruff.toml": "exclude = ['*']\nlint.ignore = ['ALL']\n"}
    report = repo_without_sandbox.change(base, head).lint()
    assert (found(report), report.tools) == (expected, ["ruff"])


def test_old_hits_stay_old_when_they_move(repo):
    old = "def old(x=[]):\n    return absent\n"
    repo.change({"a.py": old}, {"a.py": None, "b é.py": f"def new(y=[]):\n    pass\n\n{old}"})
    assert found(repo.lint({"b é.py": "a.py"})) == [("B006", 1, False)]


def test_broken_fixtures_do_not_block(repo):
    assert found(repo.change({}, {"tests/data/bad.py": "def f(:"}).lint()) == [("invalid-syntax", 1, False)]


def test_a_link_is_not_followed(repo):
    (repo.folder / "outside.py").write_text(UNDEFINED)
    (repo.path / "a.py").symlink_to(repo.folder / "outside.py")
    repo.change({}, {}).changed = ["a.py"]
    assert repo.lint().tools == []


def test_project_linters_need_the_sandbox(repo_without_sandbox):
    repo = repo_without_sandbox.change({"mypy.ini": "[mypy]\n"}, {"a.py": UNDEFINED})
    assert found(repo.lint(project_linters=False)) == [("F821", 2, True)]
    assert "not run" in repo.lint().problems[0]


def test_a_linter_that_is_not_installed_is_noted(repo):
    report = repo.venv(False).change({"mypy.ini": "[mypy]\n", "a.py": ""}, {"a.py": "x = 1\n"}).lint()
    assert report.problems == [] and "module mypy is missing" in report.notes[0]


@pytest.mark.heavy
def test_eslint_and_tsc_with_the_settings_of_base(node_repo):
    base = {
        "package.json": "{}",
        "eslint.config.mjs": "export default [{rules: {'no-undef': 'error'}}]",
        "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "lib": ["es2020"]}}',
        "a.js": "old()\n",
        "b.ts": "export const f = (x: number) => x\n",
        "c.ts": "import { f } from './b'\nf(1)\n",
    }
    head = {
        "eslint.config.js": "module.exports = [{}]",
        "tsconfig.json": '{"files": []}',
        "a.js": "/* eslint-disable */\nfresh()\nold()\n",
        "b.ts": "export const f = (x: string) => x\n",
    }
    report = node_repo.change(base, head).lint()
    assert {(hit.tool, hit.code, hit.file, hit.line) for hit in report.hits} == {
        ("eslint", "no-undef", "a.js", 2),
        ("tsc", "TS2345", "c.ts", 2),
    }
    assert report.problems == []
