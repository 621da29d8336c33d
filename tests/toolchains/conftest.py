import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from bugbot.prepass.lint import lint
from bugbot.prepass.suite import compare_suites
from bugbot.sandbox import SandboxError
from bugbot.settings.config import Config, SandboxConfig
from bugbot.toolchains.workbench import Workbench

NODE_TOOLS = ["vitest@3", "vite@6", "jest@29", "mocha@10", "typescript@5", "tsx@4", "eslint@9", "pnpm@9"]


def run(*command, cwd=None, env=None):
    done = subprocess.run([*map(str, command)], cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Repo:
    """A real repository with a base and a head snapshot. The checkout is left at head."""

    def __init__(self, folder):
        self.folder, self.path, self.changed, self.backend = folder, folder / "my project", [], "auto"
        self.path.mkdir()
        self.git("init", "-q")
        self.write({".gitignore": ".venv\nnode_modules\n__pycache__\n*.so\n*.egg-info\nbuild\n_version.py\ntarget\n"})

    def run(self, *command, env=None):
        return run(*command, cwd=self.path, env=env)

    def git(self, *arguments):
        return self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments)

    def write(self, files):
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(textwrap.dedent(text))

    def snapshot(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")
        tree = self.folder / "trees" / self.git("rev-parse", "HEAD^{tree}")
        if not tree.exists():
            self.git("checkout-index", "--all", f"--prefix={tree}/")
        return tree

    def change(self, base, head):
        self.write(base)
        self.base = self.snapshot()
        self.write(head)
        self.head, self.changed = self.snapshot(), list(head)
        return self

    def venv(self, with_pytest=True, editable=None):
        """Needs no download: pytest is copied from the environment that runs these tests."""
        run(sys.executable, "-m", "venv", "--without-pip", self.path / ".venv")
        (self.site_packages,) = self.path.glob(".venv/lib/*/site-packages")
        ours = Path(sysconfig.get_path("purelib"))
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments") * with_pytest:
            shutil.copytree(ours / name, self.site_packages / name)
        if with_pytest:
            shutil.copy(ours / "py.py", self.site_packages)
            metadata = next(ours.glob("pluggy-*.dist-info"))
            shutil.copytree(metadata, self.site_packages / metadata.name)
        if editable is not None:
            (self.site_packages / "editable.pth").write_text(f"{self.path / editable}\n")
        return self

    def bench(self, **settings):
        (self.folder / "workspace").mkdir(exist_ok=True)
        config = Config(sandbox=SandboxConfig(backend=self.backend), **settings)
        return Workbench(self.path, self.folder / "workspace", config)

    def prove(self, source, filename, near=None, **settings):
        """The runs on base and on head."""
        bench = self.bench(**settings)
        self.proof_path = bench.place_proof(self.head, filename, near or self.changed[0]).replace(".", "_1a.", 1)
        data = textwrap.dedent(source).encode()
        return [bench.run_proof(tree, self.proof_path, data) for tree in (self.base, self.head)]

    def assert_regression(self, source, filename, near=None, **settings):
        assert self.bench(**settings).check(self.head, self.changed) == []
        base, head = self.prove(source, filename, near, **settings)
        assert (base.status, head.status) == ("passed", "failed"), (base, head)
        return head

    def suites(self, affected_only=False, **settings):
        cache = self.folder / "cache"
        return compare_suites(self.bench(**settings), self.base, self.head, self.changed, cache, affected_only)

    def lint(self, renamed=None, **options):
        return lint(self.bench(), self.base, self.head, self.changed, renamed or {}, **options)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYENV_VERSION"):
        monkeypatch.delenv(name, raising=False)
    return Repo(tmp_path.resolve())


@pytest.fixture(params=["bubblewrap", "landlock"] if sys.platform == "linux" else ["seatbelt"])
def repo_in_each_sandbox(repo, request):
    repo.backend = request.param
    try:
        _ = repo.bench().sandbox
    except SandboxError as error:
        pytest.skip(str(error))
    return repo


@pytest.fixture(scope="session")
def node_tools(tmp_path_factory):
    """A node_modules folder with the test runners and linters, from npm."""
    folder = tmp_path_factory.mktemp("node-tools")
    run("npm", "install", "--silent", "--no-audit", "--prefer-offline", "--prefix", folder, *NODE_TOOLS)
    return folder / "node_modules"


@pytest.fixture
def node_repo(repo, node_tools):
    shutil.copytree(node_tools, repo.path / "node_modules", symlinks=True, copy_function=os.link)
    return repo
