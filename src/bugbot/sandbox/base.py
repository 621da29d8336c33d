"""What every sandbox back end is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bugbot.errors import SandboxError

TREE = "<bugbot:tree>"
SCRATCH = "<bugbot:scratch>"  # writable; also HOME and TMPDIR


class RefusedJob(SandboxError):
    """The sandbox is fine, but the job names a path or a value that it may not have."""


@dataclass(frozen=True)
class Job:
    """One command, run in a throwaway copy of `tree`. In `argv` and `env`, TREE and SCRATCH stand for those folders."""

    argv: Sequence[str]
    tree: Path  # an exported snapshot; never written to
    seconds: float
    files: Mapping[str, bytes] = field(default_factory=dict)  # laid over the tree, by relative path
    cwd: str = "."  # relative to the tree
    env: Mapping[str, str] = field(default_factory=dict)  # added to a scrubbed environment
    readable: Sequence[Path] = ()  # toolchain folders outside the tree, read-only, at their own paths
    borrowed: Sequence[str] = ()  # ignored paths of the checkout (.venv, node_modules), read-only, in the tree
    collect: Sequence[str] = ()  # names of files to bring back from the scratch folder


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str  # stdout and stderr together, cut to its two ends when long
    timed_out: bool = False
    collected: Mapping[str, bytes] = field(default_factory=dict)


class Sandbox(Protocol):
    name: str
    mounts_at_checkout: bool  # TREE is the checkout's own path, so editable installs import the snapshot
    has_loopback: bool  # a job can run servers on a localhost of its own

    def run(self, job: Job) -> Result:
        """Thread-safe. Leaves no process or file behind."""
