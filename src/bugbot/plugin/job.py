"""A bugbot command that outlives the call which started it, for as long as someone keeps asking after it."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bugbot.files import locked, write_atomically

TICK = 0.2
WATCHED_LEASE = 15  # renewed on every tick, so that a watcher that is killed takes the job with it


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output, self.progress = folder / "stdout", folder / "stderr"
        self.lock, self.lease, self.result = folder / "job.lock", folder / "lease", folder / "exit-code"

    def start(self, cwd: Path, words: Sequence[str], defaults: Mapping[str, str]) -> None:
        """Run `bugbot WORDS`. `defaults` stand for options, but stay out of the command line that reports repeat."""
        self.result.unlink(missing_ok=True)
        self.extend(WATCHED_LEASE)
        python = [sys.executable, "-I", *(["-X", f"pycache_prefix={sys.pycache_prefix}"] * bool(sys.pycache_prefix))]
        with self.lock.open("a") as lock, self.output.open("wb") as output, self.progress.open("wb") as progress:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the child inherits it, and holds it for as long as it lives
            subprocess.Popen(
                [*python, "-m", __name__, str(self.folder), json.dumps(defaults), *words],
                cwd=cwd,
                env={name: value for name, value in os.environ.items() if name != "BUGBOT_REPO"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=progress,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    @property
    def is_running(self) -> bool:
        with suppress(BlockingIOError), locked(self.lock, wait=False):
            return False
        return True

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and if it was killed."""
        return int(self.result.read_text()) if self.result.exists() else None

    def extend(self, seconds: float) -> None:
        # The monotonic clock is the same for all processes, and stands still while the machine sleeps.
        write_atomically(self.lease, str(time.monotonic() + seconds).encode())

    @property
    def is_wanted(self) -> bool:
        with suppress(FileNotFoundError):
            return time.monotonic() < float(self.lease.read_text())
        return False

    def stop(self) -> None:
        self.lease.unlink(missing_ok=True)
        while self.is_running:
            time.sleep(TICK)


def run_detached(job: Job, defaults: Mapping[str, str], words: Sequence[str]) -> None:
    from bugbot.cli.main import bugbot, exit_code

    def end_when_unwanted() -> None:
        while job.is_wanted:
            time.sleep(TICK)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=end_when_unwanted, daemon=True).start()
    sys.argv = ["bugbot", *words]
    bugbot.context_settings["default_map"] = {words[0]: defaults}
    write_atomically(job.result, str(exit_code()).encode())


if __name__ == "__main__":
    run_detached(Job(Path(sys.argv[1])), json.loads(sys.argv[2]), sys.argv[3:])
