import re
from pathlib import Path

import pytest

from bugbot.errors import UsageError
from bugbot.settings.config import Config, Project, RoleAgent, SandboxConfig, Scope, TeamConfig
from bugbot.settings.load import MAX_STANDARDS_BYTES, load_settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def user_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (tmp_path / ".config/bugbot").mkdir(parents=True)
    return tmp_path / ".config/bugbot/config.yaml"


def config(team="", **flags):
    return load_settings({"config.yaml": team.encode()}, flags).config


def test_defaults():
    settings = load_settings({}, {"jobs": None})
    assert (settings.config, len(settings.angles), settings.standards, settings.dismissals) == (Config(), 28, {}, [])


def test_later_layers_win_even_with_a_default_value(user_file):
    user_file.write_text("max_rounds: 8\nmax_cost: 2\nhunters:")
    loaded = config("max_rounds: 1\nmax_cost: 1\nhunters: 4", max_cost=3.0, max_rounds=None)
    assert (loaded.max_rounds, loaded.max_cost, loaded.hunters) == (8, 3, 4)


def test_exclusions_add_up_and_mappings_merge(user_file):
    user_file.write_text("exclude: b\nscope: {allow: b, deny: b}\nenv: {B: 2}\npaths: {web: {test: b}}")
    loaded = config("exclude: a\nscope: {allow: a, deny: a}\nenv: {A: 1}\npaths: {./web/: {setup: a}}", exclude=("c",))
    assert loaded.exclude == ["a", "b", "c"]
    assert loaded.scope == Scope(allow=["b"], deny=["a", "b"])
    assert loaded.env == {"A": "1", "B": "2"}
    assert loaded.paths == {"web": Project(setup="a", test="b")}


@pytest.mark.parametrize("line", ["agent: none", "agent-command: x", "model: x", "sandbox: {backend: none}", "jobs: 1"])
def test_a_repository_cannot_set_the_users_keys(line, user_file):
    with pytest.raises(UsageError, match=rf"^\.bugbot/config.yaml:2: .*move it to your own {user_file}"):
        config(f"test: x\n{line}")


def test_user_keys(user_file, tmp_path):
    user_file.with_suffix(".yml").write_text("roles: {judge: {agent: codex}}\nsandbox: {read: ~/sdk}")
    assert config().roles == {"judge": RoleAgent(agent="codex")}
    assert config().sandbox.read == [f"{tmp_path}/sdk"]


def test_only_an_absolute_xdg_folder_counts(tmp_path, monkeypatch):
    (tmp_path / "xdg/bugbot").mkdir(parents=True)
    (tmp_path / "xdg/bugbot/config.yaml").write_text("jobs: 2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", "xdg")
    assert config() == Config()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    assert config().jobs == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("roles: {hunters: {model: x}}", "did you mean hunter?"),
        ("services: postgresql", "did you mean postgres?"),
        ("paths: {a: {services: redis}}", "paths.a.services: 'redis' is unknown"),
        ("paths: {a/../..: {}}", "inside the repository"),
        ("paths: {/srv: {}}", "inside the repository"),
        ("paths: {a: {}, ./a/: {}}", "a second time"),
        ("paths: {apps/*: {}}", "name each folder"),
        ("exclude: ./docs", "never matches"),
        ("exclude: ['*.{js,ts}']", "braces"),
        ("exclude: [“docs”]", "curly quotes"),
        ("scope: {deny: 'db\\migrations'}", "backslash"),
        ("scope: {allow: ['']}", "not a gitignore pattern"),
        ("exclude: ['!']", "not a gitignore pattern"),
        ("exclude: ['[z-a]']", "not a gitignore pattern"),
        ("test: ' '", "not a command"),
        ("test: pytest\xa0-q", "no-break space"),
        ("env: {A=b: c}", "NAME: value"),
        ("sandbox: {read: sdk}", "must start with /"),
    ],
)
def test_bad_values(text, cause, user_file):
    user_file.write_text(f"# mine\n{text}", encoding="utf-8")
    with pytest.raises(UsageError, match=f"^{user_file}:2: .*{re.escape(cause)}"):
        config()


@pytest.mark.parametrize("flags", [{"max_rounds": 0}, {"max_cost": float("nan")}, {"max_minutes": float("inf")}])
def test_bad_flags_are_named(flags):
    with pytest.raises(UsageError, match=r"^--max-\w+: expected"):
        config(**flags)


def test_config_yml_is_read_but_not_beside_config_yaml():
    assert load_settings({"config.yml": b"hunters: 2"}, {}).config.hunters == 2
    with pytest.raises(UsageError, match="keep one"):
        load_settings({"config.yml": b"", "config.yaml": b""}, {})


def test_an_unreadable_user_file_is_an_error(user_file):
    user_file.mkdir()
    with pytest.raises(UsageError, match="cannot read"):
        config()


def test_standards_and_dismissals():
    files = {
        "standards/db/money.md": "\ufeffUse cents.\r\nAlways.\r\n".encode(),
        "standards/logo.png": b"\0",
        "dismissed.yaml": b"- {id: 1, file: a, title: t, reason: r, code: 02}",
    }
    settings = load_settings(files, {})
    assert settings.standards == {"db/money.md": "Use cents.\nAlways."}
    assert [dismissal.code for dismissal in settings.dismissals] == ["02"]


@pytest.mark.parametrize("data", ["Rule".encode("utf-16"), b"x" * (MAX_STANDARDS_BYTES + 1)], ids=["utf-16", "size"])
def test_standards_are_never_garbled_or_cut(data):
    with pytest.raises(UsageError, match=r"standards/a\.md"):
        load_settings({"standards/a.md": data}, {})


def test_the_manual_names_every_key_and_its_examples_load(user_file):
    manual = (DOCS / "configuration.md").read_text()
    for section in (Config, TeamConfig, Scope, RoleAgent, SandboxConfig):
        assert [key for key in section.__struct_fields__ if not re.search(rf"[`.]{key}[`.]", manual)] == []
    team, user = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    (angle,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "angles.md").read_text(), re.S)
    user_file.write_text(user)
    settings = load_settings({"config.yaml": team.encode(), "angles/a.yaml": angle.encode()}, {})
    assert settings.config.paths and settings.config.roles and len(settings.angles) == 29
