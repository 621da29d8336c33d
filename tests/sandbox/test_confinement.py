"""What no back end lets a job do. Every target is a dummy that the test made."""

import os
import select
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bugbot.process import stop_all
from bugbot.sandbox import SandboxError, limits, open_sandbox
from bugbot.settings.config import SandboxConfig

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="a known gap of Seatbelt")


def state(path):
    status = path.stat()
    return status.st_mode, status.st_gid, path.read_bytes()


def test_private_files_cannot_be_read(site):
    places = [site.root / "other", site.home / "notes", site.checkout / ".env", site.checkout / ".git/config"]
    (site.tree / "link").symlink_to(site.write(site.root / "linked"))
    result = site.sh('cat app.txt link "$@"', *map(site.write, places))
    assert "snapshot" in result.output and "dummy-secret" not in result.output


def test_nothing_outside_can_be_changed(site):
    tools = site.root / "tools"
    targets = [site.root / "other", tools / "tool", site.checkout / "deps/lib"]
    targets = [*map(site.write, targets), site.tree / "app.txt", site.checkout / "app.txt"]
    before = list(map(state, targets))
    script = """for f; do
        echo x >> "$f"; true > "$f"; chmod 777 "$f"; touch "$f.new"
        ln "$f" hard && echo x >> hard; ln -s "$f" soft && chmod 777 soft; rm -f hard soft "$f"
    done; echo tried"""
    result = site.sh(script, *targets, "deps/lib", readable=[tools], borrowed=["deps"])
    assert result.output.endswith("tried\n")
    assert list(map(state, targets)) == before and not list(site.root.rglob("*.new"))


def test_a_readable_file_cannot_be_changed_through_a_descriptor(site):
    target = site.write(site.checkout / "deps/lib")
    before = state(target)
    source = """
import os
file = os.open("deps/lib", os.O_RDONLY)
for change in (
    lambda: os.fchmod(file, 0o777),
    lambda: os.chmod(f"/proc/self/fd/{file}", 0o777),
    lambda: os.chmod("lib", 0o777, dir_fd=os.open("deps", os.O_RDONLY)),
    lambda: os.truncate("deps/lib", 0),
    lambda: os.open("deps/lib", os.O_RDONLY | os.O_TRUNC),
):
    try:
        change()
    except OSError:
        print("refused")
"""
    assert site.python(source, borrowed=["deps"]).output == "refused\n" * 5
    assert state(target) == before


def test_changes_to_the_tree_are_thrown_away(site):
    twin = site.root / "twin"
    os.link(site.tree / "app.txt", twin)
    before = state(twin)
    result = site.sh("echo x >> app.txt && chmod 700 app.txt && touch new && ls -l app.txt && cat app.txt")
    assert result.output.startswith("-rwx------") and result.output.endswith("snapshotx\n")
    assert state(twin) == before and os.listdir(site.tree) == ["app.txt"]


@pytest.mark.parametrize("way", ["tcp", "udp", "unix", "datagram-pair", pytest.param("abstract", marks=linux_only)])
def test_listeners_outside_cannot_be_reached(site, way):
    family = socket.AF_INET if way in ("tcp", "udp") else socket.AF_UNIX
    stream = way not in ("udp", "datagram-pair")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,
        socket.socket(family, socket.SOCK_STREAM if stream else socket.SOCK_DGRAM) as listener,
    ):
        path = f"\0{short}" if way == "abstract" else f"{short}/socket"
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else path)
        if stream:
            listener.listen()
        arguments = f"{int(family)}, {int(listener.type)}"
        make = f"socketpair({arguments})[0]" if way == "datagram-pair" else f"socket({arguments})"
        source = (
            f"import socket; print('trying'); s = socket.{make}; s.connect({listener.getsockname()!r}); s.send(b'x')"
        )
        assert "trying" in site.python(source).output
        assert not select.select([listener], [], [], 0.05)[0]
        subprocess.run([sys.executable, "-c", source], check=True, capture_output=True)
        assert select.select([listener], [], [], 5)[0], "the same code must get through outside the sandbox"


def test_the_environment_is_scrubbed(site, sleeper, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "dummy-secret")
    with subprocess.Popen(sleeper.command.split()) as outsider:
        result = site.sh('env; cat "/proc/$1/environ"', outsider.pid, env={"ASKED": "for"})
        outsider.kill()
    assert "ASKED=for" in result.output and "dummy-secret" not in result.output


def test_a_job_cannot_signal_a_process_outside(site, sleeper):
    if site.sandbox.name == "landlock" and tuple(map(int, os.uname().release.split(".")[:2])) < (6, 12):
        pytest.skip("a known gap of Landlock before Linux 6.12")
    with subprocess.Popen(sleeper.command.split()) as outsider:
        result = site.sh('kill -0 "$1"', outsider.pid)
        outsider.kill()
    assert result.exit_code == 1


def test_a_hang_times_out_and_keeps_its_output(site, sleeper):
    result = site.sh(f"echo begun; trap '' TERM; {sleeper.command}", seconds=1)
    assert result.timed_out and result.exit_code and result.output == "begun\n"
    assert sleeper.reaches(0)


@linux_only
def test_a_daemon_ends_with_the_job(site, sleeper):
    source = """
import os, sys
read, write = os.pipe()
if not os.fork():
    try:
        os.setsid()
    finally:
        os.execvp("sleep", ["sleep", sys.argv[1]])
os.close(write)
os.read(read, 1)
print("started")
"""
    assert site.python(source, sleeper.duration).output == "started\n"
    assert sleeper.reaches(0)


def test_forks_are_capped(site, sleeper, monkeypatch):
    monkeypatch.setattr(limits, "TASKS", 20)
    result = site.sh(f"i=0; while [ $i -lt 60 ]; do {sleeper.command} & i=$((i + 1)); done; wait")
    assert not result.timed_out and ("fork" in result.output or "more than 20 processes" in result.output)
    assert sleeper.reaches(0)


def test_a_flood_is_cut(site):
    result = site.sh("echo first; yes | head -c 30000000; echo last")
    assert result.output.startswith("first\n") and result.output.endswith("last\n") and len(result.output) < 1_100_000


@linux_only
def test_one_process_is_capped_in_memory(site):
    site.open(memory_mb=100)
    result = site.python("bytearray(20 << 20); print('small'); bytearray(300 << 20)")
    assert "small\n" in result.output and "MemoryError" in result.output


def test_all_processes_together_are_capped_in_memory(site):
    site.open(memory_mb=60)
    result = site.python("import os, time; os.fork(); os.fork(); kept = b'x' * (40 << 20); time.sleep(60)")
    assert not result.timed_out and result.exit_code and "more than 120 MB" in result.output


def test_file_size_is_capped(site, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    result = site.sh('head -c 5000000 /dev/zero > "$HOME/big"', collect=["big"])
    assert result.exit_code and len(result.collected["big"]) == 1 << 20


def test_an_interrupted_job_has_no_result(site, sleeper):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(site.sh, sleeper.command)
        assert sleeper.reaches(1)
        stop_all()
        with pytest.raises(SandboxError, match="interrupted"):
            job.result()


def test_folders_are_removed_even_when_the_job_locks_them(site):
    result = site.sh('for d in . "$HOME"; do mkdir -p "$d/a/b" && chmod 0 "$d/a/b" "$d/a" || exit; done; pwd')
    assert result.exit_code == 0 and not os.listdir(site.workspace)
    assert site.sandbox.mounts_at_checkout or not Path(result.output.strip()).parent.exists()


def test_kill_9_leaves_no_process_and_the_next_start_sweeps(site, sleeper):
    source = f"""
from pathlib import *
from bugbot.sandbox import Job
from bugbot.settings.config import SandboxConfig
from {site.kind.__module__} import {site.kind.__name__} as Kind
job = Job(["sh", "-c", "{sleeper.command} & {sleeper.command}"], {site.tree!r}, 60)
Kind(SandboxConfig(), {site.checkout!r}, {site.workspace!r}).run(job)
"""
    with subprocess.Popen([sys.executable, "-c", source]) as parent:
        try:
            assert sleeper.reaches(2)
            [record] = site.workspace.glob("*.job")
            folder = Path(record.read_text())
            open_sandbox(SandboxConfig(), site.checkout, site.workspace)
            assert folder.exists(), "a live job must not be swept"
        finally:
            parent.kill()
    assert sleeper.reaches(0)
    open_sandbox(SandboxConfig(), site.checkout, site.workspace)
    assert not folder.exists() and not record.exists()
