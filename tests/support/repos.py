"""Real git repositories, and bugbot's command line on them."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bugbot.change.git import Repository
from bugbot.cli.main import exit_code
from bugbot.state.store import Run

BUGBOT = [sys.executable, "-I", "-m", "bugbot"]

GOOD = '''"""Small sums."""


def mean(values):
    if not values:
        return 0
    return sum(values) / len(values)


def spread(values):
    return max(values) - min(values)


def clamp(value, low, high):
    return max(low, min(value, high))
'''
# mean([]) raises, and clamp ignores `low`.
BUGGY = GOOD.replace("    if not values:\n        return 0\n", "").replace(
    "max(low, min(value, high))", "min(value, high)"
)
HARMLESS = GOOD.replace("min(value, high)", "high if high < value else value")
TESTS = """import unittest

import calc


class CalcTest(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(calc.mean([1, 3]), 2)

    def test_clamp(self):
        self.assertEqual(calc.clamp(9, 0, 5), 5)
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Repo:
    def __init__(self, path, *init_options):
        self.path = Path(path)
        if not (self.path / ".git").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "-b", "main", "--template=", *init_options)

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.path, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """Text or bytes by path; None deletes."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def bugbot(self, *args, stdin=""):
        """Run the command line in this process, which is quicker. Not thread-safe."""
        out, err = io.StringIO(), io.StringIO()
        with (
            redirect_stdout(out),
            redirect_stderr(err),
            mock.patch("sys.argv", ["bugbot", "-C", str(self.path), *args]),
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        ):
            code = exit_code()
        assert "internal error" not in err.getvalue(), err.getvalue()
        return Result(code, out.getvalue(), err.getvalue())

    def spawn(self, *args, env=None, stdin=""):
        """Run the command line as a user does."""
        done = subprocess.run([*BUGBOT, *args], cwd=self.path, env=env, input=stdin, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    @property
    def run(self):
        return Run.latest(Repository.find(self.path))

    @property
    def state(self):
        return self.run.load()

    def fingerprint(self):
        """All that a review must leave alone: files, index, HEAD and stash."""
        files = {p: p.read_bytes() for p in self.path.rglob("*") if p.is_file() and ".git" not in p.parts}
        index = (self.path / ".git/index").read_bytes()
        return files, index, self.git("rev-parse", "HEAD"), self.git("stash", "list")


def calculator(path, changed):
    repo = Repo(path)
    repo.commit({"calc.py": GOOD, "tests/__init__.py": "", "tests/test_calc.py": TESTS, ".gitignore": "__pycache__/\n"})
    repo.git("checkout", "-q", "-b", "change")
    repo.commit({"calc.py": changed}, "Simplify the sums")
    return repo
