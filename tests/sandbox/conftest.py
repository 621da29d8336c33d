import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bugbot.sandbox import Job, SandboxError
from bugbot.sandbox.selection import BACKENDS
from bugbot.settings.config import SandboxConfig


class Site:
    """A home folder, a checkout with a snapshot in its git folder, and a sandbox on them."""

    def __init__(self, root, kind):
        self.root, self.kind = root, kind
        self.home = root / "home"
        self.settle(self.home / "my projé")

    def settle(self, checkout):
        self.checkout = checkout
        self.workspace = checkout / ".git/bugbot/sandbox"
        self.tree = checkout / ".git/bugbot/tree"
        self.write(self.tree / "app.txt", "snapshot")
        self.write(checkout / "app.txt", "checkout")
        self.open()

    def open(self, **config):
        self.sandbox = self.kind(SandboxConfig(**config), self.checkout, self.workspace)

    def write(self, path, text="dummy-secret"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def sh(self, script, *arguments, seconds=30, **options):
        return self.sandbox.run(Job(["sh", "-c", script, "sh", *map(str, arguments)], self.tree, seconds, **options))

    def python(self, source, *arguments, seconds=30, **options):
        argv = [sys.executable, "-I", "-S", "-c", source, *map(str, arguments)]
        return self.sandbox.run(
            Job(argv, self.tree, seconds, readable=[Path(sys.prefix), Path(sys.base_prefix)], **options)
        )


@pytest.fixture(scope="session", params=BACKENDS[sys.platform], ids=lambda kind: kind.__name__)
def kind(request, tmp_path_factory):
    """Every back end that works here. With CI set, one that does not work is a failure."""
    root = tmp_path_factory.mktemp("probe").resolve()
    try:
        request.param(SandboxConfig(), root / "checkout", root / "workspace").probe()
    except SandboxError as error:
        # Stable distributions ship a bubblewrap without overlays; the copying variants must work there.
        if os.environ.get("CI") and "Unknown option --overlay-src" not in str(error):
            pytest.fail(str(error))
        pytest.skip(str(error))
    return request.param


@pytest.fixture
def site(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "home"))
    return Site(tmp_path.resolve(), kind)


class Sleeper:
    """A `sleep` command that can be told from every other process by its duration."""

    def __init__(self):
        self.duration = f"60.{int.from_bytes(os.urandom(5))}"
        self.command = f"sleep {self.duration}"

    def count(self):
        if sys.platform != "linux":
            lines = subprocess.check_output(["ps", "-A", "-oargs="], text=True).splitlines()
            return sum(line.strip() == self.command for line in lines)
        found = 0
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                found += file.read_bytes() == f"sleep\0{self.duration}\0".encode()
            except OSError:
                continue
        return found

    def reaches(self, number):
        deadline = time.monotonic() + 15
        while self.count() != number:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True


@pytest.fixture
def sleeper():
    return Sleeper()
