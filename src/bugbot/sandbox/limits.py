"""Caps on a job: the kernel's, for each process, and a guard over their sum."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

TASKS = 2048  # processes and threads
FILE_BYTES = 2 << 30
_GUARD_SECONDS = 0.25


def ulimits(memory_mb: int, tasks: int | None) -> str:
    """Shell commands. One fails only where the limit is lower already; dash spells `-u` as `-p`."""
    commands = ["ulimit -c 0", f"ulimit -f {FILE_BYTES // 512}", f"ulimit -d {memory_mb * 1024}"]
    if tasks:
        commands.append(f"ulimit -u {tasks} || ulimit -p {tasks}")
    return f"{{ {'; '.join(commands)}; }} 2>/dev/null"


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    resident_kb: int
    threads: int = 1


class Guard:
    """Covers what rlimits miss: root's processes, shared memory, and many processes that are each small enough."""

    def __init__(self, memory_mb: int) -> None:
        self.complaint = ""
        self._total_mb = 2 * memory_mb
        self._next_look = time.monotonic() + _GUARD_SECONDS

    def exceeded(self, leader: int) -> bool:
        if time.monotonic() >= self._next_look:
            family = _family(leader)
            if sum(process.threads for process in family) > TASKS:
                self.complaint = f"more than {TASKS} processes and threads"
            elif sum(process.resident_kb for process in family) > self._total_mb * 1024:
                self.complaint = (
                    f"more than {self._total_mb} MB of memory in all; raise sandbox.memory_mb if it needs that"
                )
            self._next_look = time.monotonic() + _GUARD_SECONDS
        return bool(self.complaint)


def _family(leader: int) -> list[Process]:
    """The leader's process group and all its descendants."""
    family: list[Process] = []
    children: dict[int, list[Process]] = defaultdict(list)
    for process in processes_from_proc() if sys.platform == "linux" else processes_from_ps():
        (family if process.group == leader else children[process.parent]).append(process)
    for process in family:
        family.extend(children.pop(process.pid, ()))
    return family


def processes_from_proc() -> Iterator[Process]:
    page_kb = os.sysconf("SC_PAGE_SIZE") // 1024
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read().rpartition(b")")[2].split()
            yield Process(int(pid), int(fields[1]), int(fields[2]), int(fields[21]) * page_kb, int(fields[17]))


def processes_from_ps() -> Iterator[Process]:
    listing = subprocess.run(["/bin/ps", "-A", "-opid=", "-oppid=", "-opgid=", "-orss="], capture_output=True)
    return (Process(*map(int, line.split())) for line in listing.stdout.splitlines())
