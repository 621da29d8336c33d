"""The user's repository, and the one place where git is started."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bugbot.errors import UsageError

# Hooks export GIT_DIR and its like, which would redirect our commands. Only these are harmless.
KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_CEILING_DIRECTORIES")
# Nothing that the repository names may run, and nothing may be written beside the user's index.
INERT = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "core.splitIndex": "false", "core.safecrlf": "false"}


class GitError(Exception):
    """git failed where it should not."""


def environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(KEPT_VARIABLES)}


def run_git(
    folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    settings = [word for key, value in INERT.items() for word in ("-c", f"{key}={value}")]
    command = ["git", "--no-replace-objects", "--literal-pathspecs", "--no-optional-locks", *settings, *args]
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, env=environment() | dict(env or {}))


def split_paths(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return [os.fsdecode(field) for field in output.split(b"\0") if field]


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path  # of this worktree
    common_dir: Path  # shared by all worktrees

    @classmethod
    def find(cls, folder: Path) -> "Repository":
        wanted = ("--show-toplevel", "--git-dir", "--git-common-dir")
        done = run_git(folder, "rev-parse", "--path-format=absolute", *wanted)
        if done.returncode:
            cause = os.fsdecode(done.stderr).partition("\n")[0].removeprefix("fatal: ")
            raise UsageError(f"{folder}: {cause}; run bugbot inside a git checkout, or name one with -C DIR")
        return cls(*(Path(line) for line in os.fsdecode(done.stdout).removesuffix("\n").split("\n")))

    @property
    def home(self) -> Path:
        """Where bugbot keeps everything it stores about this repository."""
        return self.common_dir / "bugbot"

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = run_git(self.root, *args, stdin=stdin, env=env)
        if done.returncode:
            raise GitError(f"git failed: {' '.join(os.fsdecode(done.stderr).split())}")
        return done.stdout

    def ask(self, *args: str) -> str:
        """The answer to a query for which failure means "none"."""
        done = run_git(self.root, *args)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def commit(self, ref: str) -> str:
        """The commit that `ref` names, or "" if there is none."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def tree(self, commit: str) -> str:
        """The tree of a commit; "" gives the empty tree."""
        return (
            self.ask("rev-parse", f"{commit}^{{tree}}") if commit else self.ask("hash-object", "-t", "tree", "--stdin")
        )

    def is_ancestor(self, older: str, newer: str) -> bool:
        return run_git(self.root, "merge-base", "--is-ancestor", older, newer).returncode == 0

    def branch(self, ref: str = "HEAD") -> str:
        """The local branch that `ref` names, or "" if it names none."""
        if ref == "HEAD":
            name = self.ask("symbolic-ref", "--quiet", "HEAD")
        else:
            name = self.ask("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
        return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else ""

    def without_filters(self) -> dict[str, str]:
        """Environment that turns off every clean and smudge filter: they would run the repository's code
        unsandboxed."""
        keys = self.ask("config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
        off = {"clean": "", "smudge": "", "process": "", "required": "false"}
        pairs = {f"{key.rpartition('.')[0]}.{name}": value for key in keys for name, value in off.items()}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(pairs))}
        for number, (key, value) in enumerate(pairs.items(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env
