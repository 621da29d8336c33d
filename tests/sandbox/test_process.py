import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot import process
from bugbot.process import OUTPUT_BYTES, Finished, stop_all, supervise


def sh(script, seconds=30, **options):
    return supervise(["sh", "-c", script], cwd="/", env={"PATH": os.defpath, "WORD": "a b"}, seconds=seconds, **options)


def test_gives_exit_code_and_both_streams():
    assert sh('echo "$WORD"; pwd >&2; exit 3') == Finished(3, b"a b\n/\n")


def test_a_signal_and_a_missing_program_read_as_in_a_shell():
    assert sh("kill -9 $$").exit_code == 137
    missing = supervise(["no-such-program"], cwd="/", env={}, seconds=30)
    assert missing.exit_code == 127 and b"no-such-program" in missing.output


def test_large_input_neither_blocks_nor_needs_a_reader():
    data = b"x" * (OUTPUT_BYTES - 1)
    assert sh("cat", stdin=data).output == data
    assert sh("exit 0", stdin=data) == Finished(0, b"")


def test_a_flood_keeps_both_ends():
    output = sh("echo first; head -c 50000000 /dev/zero; echo last").output
    assert output.startswith(b"first\n") and output.endswith(b"last\n")
    assert f"[{50_000_011 - OUTPUT_BYTES} bytes cut]".encode() in output
    assert len(output) < OUTPUT_BYTES + 100


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab\n", max_size=6).map(str.encode)))
def test_lines_do_not_depend_on_how_output_arrives(chunks):
    lines = []
    output = process._Output(lines.append)
    for chunk in chunks:
        output.add(chunk)
    assert output.close() == b"".join(chunks)
    assert lines == b"".join(chunks).splitlines()


def test_an_endless_line_is_cut(monkeypatch):
    monkeypatch.setattr(process, "LINE_BYTES", 100_000)
    lines = []
    sh("head -c 5000000 /dev/zero; echo; echo next", on_line=lines.append)
    assert len(lines[0]) < 200_000 and lines[1:] == [b"next"]


def test_exit_is_seen_without_polling_while_a_child_holds_the_pipe(sleeper, monkeypatch):
    monkeypatch.setattr(process, "_TICK_SECONDS", 20)
    start = time.monotonic()
    assert sh(f"{sleeper.command} & echo done") == Finished(0, b"done\n")
    assert time.monotonic() - start < 10 and sleeper.reaches(0)


@pytest.mark.parametrize("tail", ["wait", "exec >&- 2>&-; wait", "yes"])
def test_time_out_kills_the_group(sleeper, tail):
    finished = sh(f"trap '' TERM; {sleeper.command} >/dev/null 2>&1 & {tail}", seconds=0.3)
    assert finished.timed_out and not finished.stopped and finished.exit_code == 137
    assert sleeper.reaches(0)


def test_a_line_can_stop_the_child(sleeper):
    stop = threading.Event()
    finished = sh(f"echo limit; {sleeper.command}", stop=stop, on_line=lambda line: stop.set())
    assert finished.stopped and not finished.timed_out and sleeper.reaches(0)


def test_an_exception_kills_the_group(sleeper):
    with pytest.raises(ZeroDivisionError):
        sh(f"{sleeper.command} & echo go; wait", on_line=lambda line: 1 / 0)
    assert sleeper.reaches(0)


def test_stop_all_ends_running_children_only(sleeper):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(sh, sleeper.command) for _ in range(3)]
        assert sleeper.reaches(3)
        stop_all()
        assert all(run.result().stopped for run in runs)
    assert sh("true") == Finished(0, b"")


def test_nothing_survives_kill_9(sleeper):
    source = "import sys, bugbot.process as p; p.supervise(['sh', '-c', sys.argv[1]], cwd='/', env={}, seconds=60)"
    with subprocess.Popen([sys.executable, "-c", source, f"{sleeper.command} & {sleeper.command}"]) as parent:
        started = sleeper.reaches(2)
        parent.kill()
    assert started and sleeper.reaches(0)


def test_no_descriptor_leaks():
    before = len(os.listdir("/dev/fd"))
    sh("true")
    with pytest.raises(FileNotFoundError):
        supervise(["true"], cwd="/no/such/folder", env={}, seconds=1)
    assert len(os.listdir("/dev/fd")) == before
