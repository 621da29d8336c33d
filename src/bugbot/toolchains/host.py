"""What this machine has beside the snapshot: the checkout's ignored files, and installed programs."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from bugbot.change.git import run_git


class Host:
    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout.resolve()

    @cached_property
    def origins(self) -> list[Path]:
        """Where dependencies may be installed: the checkout and, for a linked worktree, the main one."""
        common = _git(self.checkout, "rev-parse", "--path-format=absolute", "--git-common-dir").rstrip("\n")
        main = [Path(common).resolve().parent] if common.endswith("/.git") else []
        return list(dict.fromkeys([self.checkout, *main]))

    @cached_property
    def ignored(self) -> dict[str, Path]:
        """Ignored files and folders by relative path, each with the origin that has it."""
        options = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {
            path.rstrip("/"): origin
            for origin in reversed(self.origins)
            for path in _git(origin, *options).split("\0")
            if path
        }

    def is_committed(self, origin: Path, path: str) -> bool:
        """Such a folder is the repository's word, not the user's, and must not decide what the sandbox may read."""
        return bool(_git(origin, "ls-files", "--", path))


def _git(folder: Path, *arguments: str) -> str:
    return os.fsdecode(run_git(folder, *arguments).stdout)


def which(program: str) -> Path | None:
    """The first `program` on PATH. Version managers' shims are passed over: they need the user's home."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and Path(folder).name != "shims"]
    found = shutil.which(program, path=os.pathsep.join(folders))
    return Path(found) if found else None


def home_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def installation(prefix: Path) -> list[Path]:
    """The folders that a program installed at `prefix` must read, without exposing a home folder."""
    resolved, home = prefix.resolve(), Path.home().resolve()
    if resolved in (Path("/"), Path("/usr"), Path("/usr/local")):
        return []
    if "Cellar" in resolved.parts:  # Homebrew's programs load each other's libraries
        brew = Path(*resolved.parts[: resolved.parts.index("Cellar")])
        return [brew / name for name in ("bin", "lib", "opt", "Cellar") if (brew / name).is_dir()]
    if home.is_relative_to(resolved) or resolved == home / ".local":
        return [prefix / name for name in ("bin", "lib", "include") if (prefix / name).is_dir()]
    return list(dict.fromkeys([resolved, prefix]))
