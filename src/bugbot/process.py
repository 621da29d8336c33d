"""The one way bugbot runs a child: in its own process group, with bounded output, and never outliving bugbot."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

OUTPUT_BYTES = 1 << 20
LINE_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 16
_TICK_SECONDS = 0.05
_DRAIN_SECONDS = 1.0

# The watchdog reads a pipe that ends when bugbot dies, however it dies. The child writes its own pid there before it
# becomes the program, so that there is no moment at which it runs unwatched.
_WATCHDOG = 'read group && { read _; kill -s KILL -- "-$group"; }'
_ANNOUNCE = 'echo $$ >&2 && exec "$@" 2>&1'

_running: dict[int, threading.Event] = {}


class Finished(Struct, frozen=True):
    exit_code: int  # as a shell gives it: 127 for a missing program, 128 + N after signal N
    output: bytes  # stdout and stderr together, cut to its two ends when long
    timed_out: bool = False
    stopped: bool = False


def supervise(
    argv: Sequence[str],
    *,
    cwd: Path | str,
    env: Mapping[str, str],
    seconds: float,
    stdin: bytes = b"",
    stop: threading.Event | None = None,
    on_line: Callable[[bytes], None] | None = None,
    must_stop: Callable[[int], bool] | None = None,
) -> Finished:
    """Run `argv` until it exits, times out or is stopped, then kill what is left of its process group.

    `on_line` gets each line of output, without its newline, in the calling thread. `must_stop` is asked now and then,
    with the child's pid.
    """
    output = _Output(on_line)
    deadline = time.monotonic() + seconds
    timed_out = stopped = False
    with _watched(argv, cwd, env) as child, _Pipes(child, stdin, output) as pipes:
        interrupted = _running[child.pid]
        while not (pipes.exited or timed_out or stopped):
            pipes.pump(min(_TICK_SECONDS, deadline - time.monotonic()))
            if not pipes.exited:
                timed_out = time.monotonic() >= deadline
                stopped = bool((stop and stop.is_set()) or (must_stop and must_stop(child.pid)))
        _kill_group(child.pid)
        # A process that left the group may hold the pipe open for ever.
        deadline = time.monotonic() + _DRAIN_SECONDS
        while pipes.reading and pipes.pump(_TICK_SECONDS) and time.monotonic() < deadline:
            pass
    code = child.returncode
    return Finished(code if code >= 0 else 128 - code, output.close(), timed_out, stopped or interrupted.is_set())


def stop_all() -> None:
    """Kill every child that is running now; each `supervise` returns `stopped`. Safe in a signal handler."""
    for group, interrupted in _running.copy().items():
        interrupted.set()
        _kill_group(group)


def _kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS answers EPERM for a group of zombies
        os.killpg(group, signal.SIGKILL)


@contextmanager
def _watched(argv: Sequence[str], cwd: Path | str, env: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG], stdin=pipe, stdout=null, stderr=null, cwd="/", env={}, start_new_session=True
    ) as watchdog:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _ANNOUNCE, "bugbot", *argv],
            stdin=pipe,
            stdout=pipe,
            stderr=watchdog.stdin,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
        with child:
            try:
                _running[child.pid] = threading.Event()
                yield child
            finally:
                _running.pop(child.pid, None)
                _kill_group(child.pid)
                watchdog.kill()


class _Output:
    """Keeps the two ends of a stream, and hands on its lines."""

    def __init__(self, on_line: Callable[[bytes], None] | None) -> None:
        self._on_line = on_line
        self._kept = bytearray()
        self._line = bytearray()
        self._cut = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > 2 * OUTPUT_BYTES:
            self._cut_middle()
        if self._on_line:
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                self._on_line(bytes(self._line + end))
                self._line.clear()
            self._line += rest[: LINE_BYTES - len(self._line)]

    def close(self) -> bytes:
        if self._on_line and self._line:
            self._on_line(bytes(self._line))
        if len(self._kept) > OUTPUT_BYTES:
            self._cut_middle()
        if self._cut:
            self._kept[OUTPUT_BYTES // 2 : OUTPUT_BYTES // 2] = f"\n[{self._cut} bytes cut]\n".encode()
        return bytes(self._kept)

    def _cut_middle(self) -> None:
        self._cut += len(self._kept) - OUTPUT_BYTES
        del self._kept[OUTPUT_BYTES // 2 : -OUTPUT_BYTES // 2]


class _Pipes(selectors.PollSelector):
    """Feeds a child, reads from it, and wakes at once when it exits."""

    def __init__(self, child: subprocess.Popen[bytes], stdin: bytes, output: _Output) -> None:
        super().__init__()
        assert child.stdin and child.stdout
        self.exited = False
        self.reading = True
        self._stdin, self._stdout = child.stdin, child.stdout
        self._unsent = memoryview(stdin)
        self._output = output
        self._exit_signal, exit_notice = os.pipe()
        os.set_blocking(self._stdin.fileno(), False)
        self.register(self._stdin, selectors.EVENT_WRITE, self._feed)
        self.register(self._stdout, selectors.EVENT_READ, self._read)
        self.register(self._exit_signal, selectors.EVENT_READ, self._note_exit)

        def wait() -> None:
            child.wait()
            os.close(exit_notice)

        threading.Thread(target=wait, daemon=True).start()

    def pump(self, seconds: float) -> bool:
        """Wait for something to happen and deal with it. False if nothing did."""
        ready = self.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def close(self) -> None:
        super().close()
        os.close(self._exit_signal)

    def _feed(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[:_CHUNK_BYTES]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self.unregister(self._stdin)
            self._stdin.close()

    def _read(self) -> None:
        if chunk := os.read(self._stdout.fileno(), _CHUNK_BYTES):
            self._output.add(chunk)
        else:
            self.unregister(self._stdout)
            self.reading = False

    def _note_exit(self) -> None:
        self.unregister(self._exit_signal)
        self.exited = True
