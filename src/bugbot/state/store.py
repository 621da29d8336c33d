"""A run's folder under git's common directory: the state file and what lies beside it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from bugbot.change.git import Repository
from bugbot.errors import UsageError
from bugbot.files import locked, write_atomically
from bugbot.state.findings import Evidence
from bugbot.state.model import FORMAT, State
from bugbot.text import digest

DAY = 86_400
KEEP_RUNS_DAYS = 60
KEEP_COPIES_DAYS = 1


class DamagedState(UsageError):
    pass


class NoRun(UsageError):
    pass


class Header(msgspec.Struct):
    format: int


class Run:
    def __init__(self, repo: Repository, run_id: str) -> None:
        self.repo = repo
        self.id = run_id
        self.folder = repo.home / "runs" / run_id
        self.file = self.folder / "state.json"
        self.frozen = False  # while the runner winds down

    @classmethod
    def named(cls, repo: Repository, *name: str) -> "Run":
        return cls(repo, digest(*name, length=8))

    @classmethod
    def of_task(cls, repo: Repository, task_id: str) -> "Run":
        run_id = task_id.rpartition("-")[2]
        if not run_id.isalnum() or not (run := cls(repo, run_id)).file.exists():
            raise UsageError(f"unknown task {task_id!r}; `bugbot tasks` lists those that wait")
        return run

    @classmethod
    def latest(cls, repo: Repository) -> "Run":
        """The run last started in this worktree, on the branch that is checked out if there is one."""
        for pointer in pointers(repo):
            if pointer.exists() and (run := cls(repo, pointer.read_text())).file.exists():
                return run
        raise NoRun("nothing has been reviewed here yet; run `bugbot review`")

    def make_latest(self) -> None:
        for pointer in pointers(self.repo):
            write_atomically(pointer, self.id.encode())

    def load(self) -> State:
        return self._decode(self.file.read_bytes())

    def _decode(self, data: bytes) -> State:
        try:
            if (found := msgspec.json.decode(data, type=Header).format) > FORMAT:
                raise UsageError(f"{self.file} has format {found}, from a newer bugbot; upgrade bugbot")
            return msgspec.json.decode(data, type=State)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedState(
                f"{self.file} is damaged ({error}); `bugbot review` keeps it aside and starts anew"
            ) from None

    def save(self, state: State) -> None:
        write_atomically(self.file, msgspec.json.encode(state))

    @contextmanager
    def lock(self) -> Iterator[None]:
        with locked(self.folder / "state.lock"):
            yield

    @contextmanager
    def edit(self) -> Iterator[State]:
        """The state, saved when the block ends. An exception in the block saves nothing."""
        with self.lock():
            before = self.file.read_bytes()
            state = self._decode(before)
            yield state
            if self.frozen:
                raise InterruptedError("the run is ending")
            if (after := msgspec.json.encode(state)) != before:
                write_atomically(self.file, after)

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Be the only runner of this run. Tool calls from other processes go on."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / "runner.lock", wait=False))
            except BlockingIOError:
                raise UsageError(
                    "bugbot is already running on this branch; wait for it, or see `bugbot status`"
                ) from None
            yield

    @property
    def is_running(self) -> bool:
        try:
            with self.owned():
                return False
        except UsageError:
            return True

    def keep_aside(self) -> Path:
        """Move a damaged state file to where nothing is ever pruned."""
        target = self.repo.home / "damaged" / f"{self.id}-{time.time_ns()}.json"
        target.parent.mkdir(exist_ok=True)
        return self.file.rename(target)

    def save_evidence(self, evidence: Evidence) -> str:
        data = msgspec.json.encode(evidence)
        write_atomically(self.folder / "proofs" / f"{digest(data)}.json", data)
        return digest(data)

    def evidence(self, name: str) -> Evidence:
        return msgspec.json.decode((self.folder / "proofs" / f"{name}.json").read_bytes(), type=Evidence)

    def remove_leftovers(self, older_than: float) -> None:
        """Remove the temporary files of killed processes."""
        for path in [*self.folder.glob("tmp*"), *self.folder.glob("*/tmp*")]:
            with suppress(FileNotFoundError):
                if path.parent.name != "read" and path.lstat().st_mtime <= time.time() - older_than:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def pointers(repo: Repository) -> list[Path]:
    worktree = os.fsencode(repo.git_dir.relative_to(repo.common_dir))
    return [repo.home / "latest" / digest(worktree, repo.branch()), repo.home / "latest" / digest(worktree)]


def prune(repo: Repository) -> None:
    """Remove idle runs' copies of the code after a day, and the runs and test results after two months."""
    for file in [*repo.home.glob("suites/*.json"), *repo.home.glob("latest/*")]:
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > KEEP_RUNS_DAYS * DAY:
                file.unlink()
    for file in repo.home.glob("runs/*/state.json"):
        with suppress(UsageError, FileNotFoundError):
            idle_days = (time.time() - file.stat().st_mtime) / DAY
            if idle_days > KEEP_COPIES_DAYS:
                with Run(repo, file.parent.name).owned():
                    for name in ["."] if idle_days > KEEP_RUNS_DAYS else ["trees", "read"]:
                        shutil.rmtree(file.parent / name, ignore_errors=True)
