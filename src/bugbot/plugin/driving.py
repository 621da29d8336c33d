"""The loop of `/bugbot`, cut into calls that each end by telling the conversation what to do next."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from bugbot.change.git import Repository
from bugbot.cli.running import say
from bugbot.drivers import resolve_agent
from bugbot.drivers.claude_stream import LOGIN_FAILURES
from bugbot.errors import EXIT_INCOMPLETE, EXIT_INTERRUPTED, UsageError
from bugbot.files import write_atomically
from bugbot.plugin.handouts import Handouts
from bugbot.plugin.job import TICK, WATCHED_LEASE, Job
from bugbot.prompting import quote, render
from bugbot.report import text
from bugbot.report.model import Report, build_report
from bugbot.settings.load import load_settings
from bugbot.state.store import DAY, Run
from bugbot.text import decode, digest, plain
from bugbot.workspace import Workspace

UNWATCHED_LEASE = 300  # how long agents work on between two calls
FRESH_SECONDS = 60  # the code may have changed since an older verdict


class Ledger(msgspec.Struct, kw_only=True):
    """What one call leaves for the next."""

    cwd: str
    words: list[str]
    agent: str | None  # in place of the configured one
    may_fall_back: bool
    started: float
    shown: int = 0  # bytes of the job's progress
    handouts: Handouts = msgspec.field(default_factory=Handouts)


class Drive:
    """One conversation's run in one worktree. No other conversation sees it."""

    def __init__(self, repo: Repository, wait: float) -> None:
        self.repo = repo
        self.deadline = time.monotonic() + wait
        name = digest(str(repo.git_dir), os.environ.get("CLAUDE_CODE_SESSION_ID", ""))
        self.folder = repo.home / "drives" / name
        self.file = self.folder / "ledger.json"
        self.job = Job(self.folder)

    def start(self, cwd: Path, words: list[str], agent_flag: str | None) -> None:
        if self.file.exists() and self.job.is_running and (self.load().cwd, self.load().words) == (str(cwd), words):
            return
        self.close()
        for other in self.folder.parent.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > DAY:
                    shutil.rmtree(other)
        may_fall_back = agent_flag in (None, "auto") and load_settings({}, {}).config.agent in ("auto", "claude")
        ledger = Ledger(cwd=str(cwd), words=words, agent=None, may_fall_back=may_fall_back, started=time.monotonic())
        if may_fall_back and resolve_agent("auto") != "claude":
            self.fall_back(ledger)
        self.launch(ledger)

    def go_on(self, returned: bool) -> int:
        if not self.file.exists():
            raise UsageError("this conversation has no run going on; start one with `bugbot drive review`")
        ledger = self.load()
        try:
            while (code := self.step(ledger, returned)) is None:
                returned = False
                time.sleep(TICK)
        except KeyboardInterrupt:
            self.close()
            raise
        return code

    def stop(self) -> int:
        self.close()
        return self.tell("stopped", EXIT_INCOMPLETE)

    def step(self, ledger: Ledger, returned: bool) -> int | None:
        """The exit code, once this call is over."""
        out_of_time = time.monotonic() >= self.deadline
        if ledger.handouts.tickets:
            if not returned and (working := ledger.handouts.at_work(self.repo)):
                return self.tell("subagents_at_work", EXIT_INCOMPLETE, tasks=working) if out_of_time else None
            ledger.handouts.take_back(self.repo)
            self.launch(ledger)
        running = self.job.is_running
        self.show_progress(ledger)
        if not running:
            return self.collect(ledger)
        self.job.extend(UNWATCHED_LEASE if out_of_time else WATCHED_LEASE)
        return self.tell("running", EXIT_INCOMPLETE) if out_of_time else None

    def collect(self, ledger: Ledger) -> int | None:
        """Act on the end of the job."""
        code, output = self.job.exit_code, self.job.output.read_bytes()
        outdated = code == 0 and time.time() - self.job.result.stat().st_mtime > FRESH_SECONDS
        if outdated or (code == EXIT_INTERRUPTED and not self.job.is_wanted):
            self.launch(ledger)
            return None
        if code is None or not output:
            self.close()
            return self.tell("failed", code or EXIT_INCOMPLETE, killed=code is None)
        report = msgspec.json.decode(output, type=Report)
        if ledger.may_fall_back and report.stopped in LOGIN_FAILURES:
            self.fall_back(ledger)
            self.launch(ledger)
            return None
        return self.hand_out(ledger, report.tasks) if report.tasks else self.conclude(report)

    def hand_out(self, ledger: Ledger, tasks: Sequence[dict[str, Any]]) -> int:
        run = Run.of_task(self.repo, tasks[0]["id"])
        config = run.load().config
        if why := ledger.handouts.why_not(tasks, config, time.monotonic() - ledger.started):
            with run.edit() as state:
                state.stopped = why
            return self.conclude(build_report(Workspace(run), state))
        rows = ledger.handouts.issue(self.repo, tasks, config)
        self.save(ledger)
        return self.tell("hand_out", EXIT_INCOMPLETE, rows=rows)

    def conclude(self, report: Report) -> int:
        self.close()
        report.tasks = []
        self.show(text.render(report))
        return self.tell("verdict", report.exit_code, report=report)

    def fall_back(self, ledger: Ledger) -> None:
        ledger.agent, ledger.may_fall_back = "host", False
        self.show(render("drive", "fall_back"))

    def launch(self, ledger: Ledger) -> None:
        ledger.shown = 0
        self.save(ledger)
        self.job.start(
            Path(ledger.cwd), ledger.words, {"form": "json"} | ({"agent": ledger.agent} if ledger.agent else {})
        )

    def close(self) -> None:
        if self.file.exists():
            self.job.stop()
            self.load().handouts.take_back(self.repo)
            shutil.rmtree(self.folder)

    def show_progress(self, ledger: Ledger) -> None:
        lines, newline, _ = self.job.progress.read_bytes()[ledger.shown :].rpartition(b"\n")
        if newline:
            self.show(decode(lines))
            ledger.shown += len(lines + newline)
            self.save(ledger)

    def show(self, lines: str) -> None:
        say(quote(plain(click.unstyle(lines))))

    def tell(self, block: str, code: int, **values: Any) -> int:
        say(f"\nNEXT: {render('drive', block, **values)}")
        return code

    def load(self) -> Ledger:
        return msgspec.json.decode(self.file.read_bytes(), type=Ledger)

    def save(self, ledger: Ledger) -> None:
        write_atomically(self.file, msgspec.json.encode(ledger))
