"""Every test gets its own git identity and settings, and can reach none of the developer's agents."""

import os
import shutil
import venv

import pytest
import yaml
from hypothesis import HealthCheck, settings
from support import repos

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
NO_BEHAVIOUR_DIFF = "behaviour_seconds: 0\n"  # tests/behaviour turns it on


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("settings")
    (folder / "gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
    for name in [name for name in os.environ if name.startswith(("GIT_", "BUGBOT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    (folder / "bugbot").mkdir()
    (folder / "bugbot/config.yaml").write_text(NO_BEHAVIOUR_DIFF)
    monkeypatch.setenv("BUGBOT_DEBUG", "1")
    monkeypatch.setenv("COLUMNS", "100")
    # An agent in the same folder as git stays on the PATH, but finds no login.
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))
    monkeypatch.setenv("CODEX_HOME", str(folder))
    folders = [
        place
        for place in os.environ["PATH"].split(os.pathsep)
        if shutil.which("git", path=place) or not any(shutil.which(cli, path=place) for cli in ("claude", "codex"))
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


@pytest.fixture
def user_config():
    """Writes the user's own config.yaml."""

    def write(text):
        folder = os.path.join(os.environ["XDG_CONFIG_HOME"], "bugbot")
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, "config.yaml"), "w") as file:
            yaml.safe_dump(yaml.safe_load(NO_BEHAVIOUR_DIFF) | (yaml.safe_load(text) or {}), file)

    return write


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    venv.create(folder, symlinks=True)
    return folder


@pytest.fixture
def plain_project(bare_python, monkeypatch):
    """Projects get a Python without pytest: the same on every machine, and several times quicker to start."""
    monkeypatch.setenv("VIRTUAL_ENV", str(bare_python))


@pytest.fixture
def buggy(tmp_path, plain_project):
    """A repository on the branch `change`, whose commit has the two bugs of `support.cast`."""
    return repos.calculator(tmp_path / "repo", repos.BUGGY)


@pytest.fixture
def harmless(tmp_path, plain_project):
    """The same repository with a refactor that has no bug."""
    return repos.calculator(tmp_path / "repo", repos.HARMLESS)
