"""scripts/bugbot on a stand-in checkout whose one dependency is a local wheel, so that no index is needed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
MAIN = """import json, os, sys, tiny
print(json.dumps({"args": sys.argv[1:], "stdin": sys.stdin.read(), "env": dict(os.environ), "cwd": os.getcwd()}))
sys.exit(3)
"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "plugin café"
        self.launcher = self.checkout / "scripts/bugbot"
        self.env = {"HOME": str(folder / "my home"), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        (self.checkout / "src/bugbot").mkdir(parents=True)
        (self.checkout / "src/bugbot/__main__.py").write_text(MAIN)
        wheel = folder / "tiny-1-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("tiny.py", "")
            archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
            archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr("tiny-1.dist-info/RECORD", "")
        (self.checkout / "requirements.lock").write_text(f"--no-index\ntiny @ {wheel.as_uri()}\n")

    def start(self, *args, launcher=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [launcher or self.launcher, *args]
        return subprocess.Popen(command, env=self.env, cwd=self.folder, text=True, **pipes, **options)

    def run(self, *args, **options):
        return finish(self.start(*args, **options))


def finish(process):
    stdout, stderr = process.communicate("typed", timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_sets_itself_up_whatever_the_current_project_says(machine, tmp_path):
    (tmp_path / ".python-version").write_text("2.7")
    (tmp_path / "uv.toml").write_text("not toml")
    for module in ("bugbot", "tiny", "venv", "pip"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('imported from the reviewed repository')")
    machine.env |= {"PYTHONPATH": str(tmp_path), "PIP_TARGET": str(tmp_path / "target"), "PIP_USER": "1"}
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/inner").symlink_to("../plugin café/scripts/bugbot")
    (tmp_path / "bin/outer").symlink_to(tmp_path / "bin/inner")
    files = set(machine.checkout.rglob("*"))

    first = machine.run("two words", "", launcher="bin/outer")

    assert first.returncode == 3, first.stderr
    seen = json.loads(first.stdout)
    assert (seen["args"], seen["stdin"], seen["cwd"]) == (["two words", ""], "typed", str(tmp_path))
    assert machine.env.items() <= seen["env"].items()
    assert set(seen["env"]) - set(machine.env) <= {"PWD", "SHLVL", "_", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}
    assert set(machine.checkout.rglob("*")) == files
    second = machine.run()
    assert (second.returncode, second.stderr) == (3, "")


def test_two_at_once_recover_from_a_killed_set_up(machine):
    killed = machine.start(start_new_session=True)
    while killed.poll() is None and not list(Path(machine.env["HOME"]).glob(".cache/bugbot/envs/*/bin/python")):
        time.sleep(0.005)
    os.killpg(killed.pid, signal.SIGKILL)
    finish(killed)

    results = [finish(process) for process in [machine.start(), machine.start()]]

    assert [result.returncode for result in results] == [3, 3]
    assert sum("installing" in result.stderr for result in results) == 1


def test_a_failed_install_is_explained(machine):
    (machine.checkout / "requirements.lock").write_text("--no-index\ntiny==2\n")
    done = machine.run()
    assert (done.returncode, done.stdout) == (2, "")
    assert "tiny==2" in done.stderr and "cannot set up" in done.stderr


def test_an_unusable_cache_is_explained(machine):
    machine.env["XDG_CACHE_HOME"] = str(machine.launcher)
    done = machine.run()
    assert done.returncode == 2 and "set XDG_CACHE_HOME" in done.stderr


def test_the_lock_files_satisfy_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    runtime, dev = (
        {Requirement(line) for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")}
        for name in ("requirements.lock", "requirements-dev.lock")
    )
    assert not any(pin.url for pin in dev)
    assert {(pin.name, pin.specifier) for pin in runtime} <= {(pin.name, pin.specifier) for pin in dev}
    for pins, needs in ((runtime, project["dependencies"]), (dev, project["optional-dependencies"]["dev"])):
        for need in map(Requirement, needs):
            versions = [exact.version for pin in pins if pin.name == need.name for exact in pin.specifier]
            assert versions and all(version in need.specifier for version in versions), f"{need}: run scripts/lock"


@pytest.mark.heavy
def test_the_real_checkout_runs_from_an_empty_cache(tmp_path):
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    command = [ROOT / "scripts/bugbot", "angles", "--format", "json"]
    assert len(json.loads(subprocess.check_output(command, env=env, cwd=tmp_path))) == 28
