"""A case is a regression that a real package shipped. Its releases come from the package registry and are cached."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("REGRESS_CACHE", Path.home() / ".cache" / "regress"))
CASES = Path(__file__).parents[1] / "cases"
PYTHON = Path(sys.base_prefix, "bin", "python3")  # has pip, which a virtual environment may lack
PACKAGING_NOISE = ("PKG-INFO", "*.egg-info", "*.dist-info", "__pycache__", "uv.lock", "*.map")
GIT = ("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "core.autocrlf=false")


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


@dataclass
class Case:
    folder: Path
    ecosystem: str
    package: str
    base: str
    head: str
    fixed: str
    released: str
    bug: dict[str, Any]
    source: str = "."
    wheel: bool = False
    requires: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, name: str) -> "Case":
        folder = CASES / name
        return cls(folder, **json.loads((folder / "case.json").read_text()))

    def release(self, version: str) -> Path:
        """The unpacked files of one release."""
        kind = "wheel" if self.wheel else "source"
        tree = CACHE / self.ecosystem / self.package.replace("/", "+") / f"{version}-{kind}"
        if not tree.exists():
            tree.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
                self._download(version, Path(scratch)).rename(tree)
        return tree

    def _download(self, version: str, scratch: Path) -> Path:
        if self.ecosystem == "npm":
            run("npm", "pack", "--silent", f"{self.package}@{version}", cwd=scratch)
        else:
            form = "--only-binary" if self.wheel else "--no-binary"
            pin = f"{self.package}=={version}"
            run(PYTHON, "-m", "pip", "download", "--no-deps", form, self.package, pin, cwd=scratch)
        (archive,) = scratch.iterdir()
        unpacked = scratch / "unpacked"
        if zipfile.is_zipfile(archive):
            zipfile.ZipFile(archive).extractall(unpacked)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
        return unpacked if self.wheel else next(unpacked.iterdir())

    def lay_out(self, version: str, target: Path) -> None:
        ignore = shutil.ignore_patterns(*PACKAGING_NOISE)
        # A fresh mtime: archives pin it, and git would miss an edit that keeps a file's size.
        shutil.copytree(self.release(version), target, ignore=ignore, copy_function=shutil.copy, dirs_exist_ok=True)

    def install(self, repo: Path) -> None:
        """Give the checkout the environment that its developer would have."""
        if self.ecosystem == "npm":
            if self.requires:
                with tempfile.TemporaryDirectory() as scratch:
                    run("npm", "install", "--silent", "--ignore-scripts", "--prefix", scratch, *self.requires)
                    shutil.move(Path(scratch) / "node_modules", repo)
            return
        run(PYTHON, "-m", "venv", "--without-pip", repo / ".venv")
        (site,) = (repo / ".venv").glob("lib/python*/site-packages")
        wanted = "+".join([site.parent.name, *sorted(self.requires)])
        shared = CACHE / "deps" / hashlib.sha256(wanted.encode()).hexdigest()[:16]
        if not shared.exists():
            shared.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=shared.parent) as scratch:
                run(PYTHON, "-m", "pip", "install", "--target", f"{scratch}/d", "pytest", *self.requires)
                Path(scratch, "d").rename(shared)
        own = {entry.name for entry in (repo / self.source).iterdir()}
        shutil.copytree(shared, site, dirs_exist_ok=True, ignore=lambda d, _: own if Path(d) == shared else ())
        (site / "_editable.pth").write_text(f"{(repo / self.source).resolve()}\n")
        metadata = site / f"{self.package.replace('-', '_')}-{self.head}.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {self.package}\nVersion: {self.head}\n")

    def build(self, repo: Path, at: str = "head") -> None:
        repo.mkdir(parents=True)
        run(*GIT, "init", "-q", "-b", "main", cwd=repo)
        for branch, version in (("main", self.base), ("change", getattr(self, at))):
            if branch == "change":
                run(*GIT, "checkout", "-q", "-b", branch, cwd=repo)
                run(*GIT, "rm", "-rq", ".", cwd=repo)
            self.lay_out(version, repo)
            run(*GIT, "add", "-Af", cwd=repo)
            run(*GIT, "commit", "-qm", "Import" if branch == "main" else "Next release", cwd=repo)
        (repo / ".git/info/exclude").write_text(".venv/\nnode_modules/\n__pycache__/\n.pytest_cache/\n")
        self.install(repo)

    @property
    def oracle(self) -> Path:
        return next(self.folder.glob("oracle.*"))

    def passes(self, script: Path, repo: Path) -> bool:
        copy = Path(shutil.copy(script, repo / f"_{script.name}"))
        runner = "node" if self.ecosystem == "npm" else repo / ".venv/bin/python"
        try:
            env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
            return subprocess.run([runner, copy], cwd=repo, env=env, capture_output=True, timeout=20).returncode == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            copy.unlink()

    def check(self) -> bool:
        """The oracle must pass on base, fail on head and pass on fixed."""
        with tempfile.TemporaryDirectory() as scratch:
            repo, mended = Path(scratch, "head"), Path(scratch, "fixed")
            self.build(repo)
            self.build(mended, at="fixed")
            size = run(*GIT, "diff", "--shortstat", "main", "change", cwd=repo).strip()
            touched = bool(run(*GIT, "diff", "--name-only", "main", "change", "--", self.bug["file"], cwd=repo))
            head, fixed = self.passes(self.oracle, repo), self.passes(self.oracle, mended)
            run(*GIT, "checkout", "-q", "main", cwd=repo)
            base = self.passes(self.oracle, repo)
        sound = base and not head and fixed and touched
        verdict = "ok " if sound else "BAD"
        print(f"{verdict} {self.folder.name}: base={base} head={head} fixed={fixed} file_in_diff={touched}; {size}")
        return sound

    def left(self, repo: Path) -> list[str]:
        """The known bugs that are still in the files of `repo`."""
        return [script.name for script in self.known if not self.passes(script, repo)]

    @property
    def known(self) -> list[Path]:
        return sorted(self.folder.glob("pool/*")) or [self.oracle]
