import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bugbot.sandbox import Job, SandboxError, folders, limits, open_sandbox, seccomp, selection
from bugbot.sandbox.access import Access
from bugbot.sandbox.backend import Backend
from bugbot.sandbox.seatbelt import Seatbelt
from bugbot.settings.config import SandboxConfig

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Linux back ends")


@pytest.fixture
def opened(tmp_path):
    return lambda **config: open_sandbox(SandboxConfig(**config), tmp_path / "checkout", tmp_path / "workspace")


@pytest.fixture
def fake_bwrap(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return install


def test_some_back_end_works_and_is_not_tested_twice(opened, tmp_path, monkeypatch):
    first = opened()
    (tmp_path / "tree").mkdir()
    assert first.run(Job(["echo", "hello"], tmp_path / "tree", 30)).output == "hello\n"
    monkeypatch.setattr(Backend, "probe", lambda self: 1 / 0)
    assert type(opened()) is type(first)
    os.utime(tmp_path / "workspace/self-test", (0, 0))
    with pytest.raises(ZeroDivisionError):
        opened()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"backend": "none"}, "nothing is executed"),
        ({"backend": "seatbelt" if sys.platform == "linux" else "landlock"}, "use 'auto'"),
        ({"read": ["relative"]}, "sandbox.read"),
        ({"read": ["/"]}, "sandbox.read"),
    ],
)
def test_settings_that_cannot_work(opened, config, cause):
    with pytest.raises(SandboxError, match=cause):
        opened(**config)


@linux_only
def test_a_blocked_bubblewrap_names_the_cause_and_the_remedy(opened, fake_bwrap):
    fake_bwrap("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(SandboxError, match=r"uid map: Permission denied.*apt install bubblewrap"):
        opened(backend="bubblewrap")


@linux_only
def test_the_next_back_end_takes_over(opened, kind, monkeypatch):
    class Blocked(kind):
        def probe(self):
            raise SandboxError("blocked")

    monkeypatch.setitem(selection.BACKENDS, "linux", [Blocked, kind])
    assert type(opened()) is kind


@linux_only
def test_a_back_end_that_confines_nothing_is_rejected(opened, fake_bwrap, tmp_path):
    (tmp_path / "checkout").mkdir()
    fake_bwrap('while [ "$1" != -- ]; do shift; done; shift 2; exec "$@"')
    with pytest.raises(SandboxError, match="failed its self-test"):
        opened(backend="bubblewrap")


def test_sweeping_never_takes_a_live_folder(tmp_path):
    def use(_):
        with folders.throwaway(tmp_path, tmp_path) as folder:
            folders.sweep(tmp_path)
            return folder.is_dir()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(use, range(300)))
    assert not os.listdir(tmp_path)


def test_a_damaged_record_removes_nothing_else(tmp_path):
    (tmp_path / "precious").mkdir()
    (tmp_path / "bugbot-1.job").write_text(str(tmp_path / "precious"))
    (tmp_path / "bugbot-2.job").touch()
    folders.sweep(tmp_path)
    assert os.listdir(tmp_path) == ["precious"]


def test_copies_avoid_a_temporary_folder_inside_a_project(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "package.json").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    assert not folders.neutral_place().is_relative_to(tmp_path.resolve())


def test_seatbelt_keeps_paths_out_of_its_profile(tmp_path):
    odd = Path('/a "))(allow default)(; \\ é\n=b')
    access = Access([(Path("/usr"), True), (Path("/usr/src/app"), False), (odd, True)], {})
    _, _, profile, *parameters, _ = Seatbelt(SandboxConfig(), tmp_path, tmp_path).confine(tmp_path, [odd / "w"], access)
    code = re.sub(r";.*", "", profile)
    assert code.count("(") == code.count(")") and "(deny default)" in code
    assert "allow default" not in code and "network" not in code
    paths = dict(parameter.split("=", 1) for parameter in parameters[1::2])
    rules = re.findall(r'\((allow|deny) (.*) \(subpath \(param "(\w+)"', code)
    assert [(verb, "write" in rights, paths[name]) for verb, rights, name in rules] == [
        ("allow", False, "/usr"),
        ("deny", False, "/usr/src/app"),
        ("allow", False, str(odd)),
        ("allow", True, str(odd / "w")),
    ]


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_ps_lists_this_process():
    [own] = [process for process in limits.processes_from_ps() if process.pid == os.getpid()]
    assert (own.parent, own.group) == (os.getppid(), os.getpgrp()) and own.resident_kb > 1000


@pytest.mark.parametrize(
    ("machine", "header"), [("x86_64", "x86_64-linux-gnu/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")]
)
def test_system_call_numbers_match_the_kernel_headers(machine, header):
    file = Path("/usr/include", header)
    if not file.exists():
        pytest.skip("needs the kernel headers")
    known = {name: int(number) for name, number in re.findall(r"#define __NR_(\w+)\s+(\d+)", file.read_text())}
    ours = seccomp.numbers(machine)
    assert ours.keys() - known.keys() <= {"fchmodat2", "setxattrat", "removexattrat"}  # newer than some headers
    assert {name: known.get(name, number) for name, number in ours.items()} == ours
