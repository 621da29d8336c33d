"""Finding a project's Python by convention, without running anything."""

import base64
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bugbot.text import decode
from bugbot.toolchains.base import CannotRun
from bugbot.toolchains.host import Host, home_folder, installation, which
from bugbot.toolchains.tree import Tree, join, upwards

ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


@dataclass(frozen=True)
class Interpreter:
    program: Path

    @property
    def prefix(self) -> Path:
        return self.program.parent.parent

    @property
    def is_venv(self) -> bool:
        return (self.prefix / "pyvenv.cfg").is_file()

    def base_folders(self) -> list[Path]:
        """The installations along the program's chain of links, and the one that a venv was made from."""
        programs = [self.program]
        while programs[-1].is_symlink():
            programs.append(Path(os.path.normpath(programs[-1].parent / programs[-1].readlink())))
        if self.is_venv:
            homes = re.findall(r"^home *= *(.+?)\s*$", decode((self.prefix / "pyvenv.cfg").read_bytes()), re.MULTILINE)
            programs += [Path(home) / "python" for home in homes]
        prefixes = dict.fromkeys(program.parent.parent for program in programs)
        return [path for prefix in prefixes if any(prefix.glob("lib*/*/os.py")) for path in installation(prefix)]

    def user_packages(self) -> list[Path]:
        name = self.program.resolve().name
        folder = home_folder("PYTHONUSERBASE", ".local") / "lib" / name / "site-packages"
        return [folder] if folder.is_dir() and not self.is_venv else []

    def package_folders(self) -> list[Path]:
        patterns = ("lib*/*/*-packages", "local/lib/*/*-packages")
        return [*sorted(path for pattern in patterns for path in self.prefix.glob(pattern)), *self.user_packages()]

    def has_module(self, name: str) -> bool:
        return any((folder / name).is_dir() for folder in self.package_folders())


def find_interpreter(host: Host, tree: Tree, root: str) -> Interpreter:
    for prefix in _environments(host, tree, root):
        if (prefix / "bin/python").exists():
            return Interpreter(prefix / "bin/python")
        if (prefix / "bin/python").is_symlink():
            raise CannotRun(f"the Python that {prefix} was made from is gone. Create that environment again")
    if program := which("python3") or which("python"):
        # A lone link such as ~/.local/bin/python3 belongs to no installation.
        return Interpreter(program if Interpreter(program).is_venv else program.resolve())
    raise CannotRun("there is no .venv, and no python3 on PATH. Create the project's environment")


def _environments(host: Host, tree: Tree, root: str) -> Iterator[Path]:
    """Prefixes that may hold the project's Python, best first."""
    for origin in host.origins:
        for folder in upwards(root):
            for name in ENVIRONMENT_FOLDERS:
                path = join(folder, name)
                if (origin / path / "bin").is_dir() and not host.is_committed(origin, path):
                    yield (origin / path).resolve()
    if path := os.environ.get("UV_PROJECT_ENVIRONMENT", ""):
        yield host.checkout / path
    for origin in host.origins:
        yield from _poetry(origin / root)
    if path := os.environ.get("VIRTUAL_ENV", ""):
        yield Path(path)
    yield from _conda(tree, root)
    yield from _pyenv(host, tree, root)


def _poetry(project: Path) -> list[Path]:
    """Poetry names an environment after the package and a hash of the project's path."""
    caches = Path.home() / "Library/Caches" if sys.platform == "darwin" else home_folder("XDG_CACHE_HOME", ".cache")
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or caches / "pypoetry")
    folder = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    code = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project.resolve())).digest()).decode()[:8]
    return sorted(folder.glob(f"*-{code}-py*"), key=lambda path: -path.stat().st_mtime)


def _conda(tree: Tree, root: str) -> Iterator[Path]:
    active = os.environ.get("CONDA_PREFIX")
    if active and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(active)
    specs = [tree.text(join(folder, f"environment.{suffix}")) for folder in upwards(root) for suffix in ("yml", "yaml")]
    names = re.findall(r"^name: *['\"]?(\w[\w.-]*)", "\n".join(specs), re.MULTILINE)
    registry = Path.home() / ".conda/environments.txt"
    registered = [Path(line) for line in decode(registry.read_bytes()).splitlines()] if registry.is_file() else []
    for name in names:
        yield from (prefix for prefix in registered if prefix.name == name)
        yield home_folder("MAMBA_ROOT_PREFIX", "micromamba") / "envs" / name


def _pyenv(host: Host, tree: Tree, root: str) -> Iterator[Path]:
    pyenv = home_folder("PYENV_ROOT", ".pyenv")
    wanted = os.environ.get("PYENV_VERSION", "").split(":")
    for folder in upwards(root):
        file = join(folder, ".python-version")
        wanted += (
            decode((host.ignored[file] / file).read_bytes()) if file in host.ignored else tree.text(file)
        ).split()
    if str(pyenv / "shims") in os.get_exec_path() and (pyenv / "version").is_file():
        wanted += decode((pyenv / "version").read_bytes()).split()
    for version in wanted:
        if re.fullmatch(r"\w[\w.-]*", version):
            newest = sorted(pyenv.glob(f"versions/{version}.*"), key=lambda path: (len(path.name), path.name))
            yield from (prefix.resolve() for prefix in [pyenv / "versions" / version, *reversed(newest)])
