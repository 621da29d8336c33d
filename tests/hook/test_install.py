"""Living beside other hooks and their managers."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.outside import npm_package, program
from support.repos import BUGBOT

ROOT = Path(__file__).parents[2]
RECORD = 'echo "${0##*/} $1" >>../calls; cat >>../calls'


@pytest.fixture
def clone(clone):
    """Its unpushed commit is prose, so that the hook speaks and passes without a review."""
    clone.git("reset", "-q", "--hard", "main")
    clone.commit({"README.md": "Sums.\n"})
    return clone


def try_push(clone, **env):
    return clone.push("--dry-run", "origin", "change", **env)


def bugbot_ran(result):
    return result.err.count("bugbot: change ") == 1


def one_call(clone):
    return f"pre-push origin\nrefs/heads/change {clone.git('rev-parse', 'change')} refs/heads/change {'0' * 40}\n"


def set_up(clone):
    """Everything in the git folder that decides which hooks run."""
    files = [*clone.path.glob(".git/*hooks*/*"), clone.path / ".git/config"]
    return {path: os.readlink(path) if path.is_symlink() else path.read_bytes() for path in files}


def test_earlier_hook_keeps_its_name_neighbours_and_input_and_comes_back(clone):
    clone.write({".git/hooks/library.sh": RECORD})
    clone.script(".git/hooks/pre-push", '. "$(dirname "$0")/library.sh"; exit ${VERDICT:-0}')
    before = set_up(clone)
    assert "earlier hook" in clone.install()
    clone.install()
    assert bugbot_ran(try_push(clone))
    assert clone.read("../calls") == one_call(clone)
    refused = try_push(clone, VERDICT="5", SKIP="bugbot")
    assert refused.code == 1 and not bugbot_ran(refused)
    assert clone.bugbot("hook", "uninstall").code == 0
    assert set_up(clone) == before
    assert "not installed" in clone.bugbot("hook", "uninstall").out
    assert set_up(clone) == before


@pytest.mark.parametrize("alive", [True, False])
def test_earlier_hook_is_a_link(clone, alive):
    if alive:
        clone.script("tools/check", RECORD)
    (clone.path / ".git/hooks").mkdir()
    (clone.path / ".git/hooks/pre-push").symlink_to("../../tools/check")
    before = set_up(clone), clone.fingerprint()
    clone.install()
    assert bugbot_ran(try_push(clone))
    assert (clone.path / "../calls").exists() == alive
    clone.bugbot("hook", "uninstall")
    assert (set_up(clone), clone.fingerprint()) == before


def test_two_earlier_hooks_are_never_overwritten(clone):
    clone.script(".git/hooks/pre-push", "echo first")
    clone.install()
    clone.script(".git/hooks/pre-push", "echo second")
    before = set_up(clone)
    assert clone.bugbot("hook", "install").code == 2
    assert set_up(clone) == before


@pytest.mark.parametrize("how", ["local", "global", "link"])
def test_tracked_hooks_folder_is_left_alone_and_still_runs(clone, how):
    clone.script("team hooks/pre-push", RECORD)
    clone.script("team hooks/pre-commit", "exit 1")
    clone.commit({})
    clone.publish("origin", "change:main")
    clone.commit({"README.md": "More.\n"})
    if how == "link":
        (clone.path / ".git/hooks").symlink_to("../team hooks")
    else:
        clone.git("config", f"--{how}", "core.hooksPath", "team hooks")
    before, files = set_up(clone), clone.fingerprint()
    clone.install()
    clone.install()
    assert clone.fingerprint() == files
    assert bugbot_ran(try_push(clone))
    assert clone.read("../calls") == one_call(clone)
    with pytest.raises(subprocess.CalledProcessError):
        clone.commit({})
    clone.bugbot("hook", "uninstall")
    assert set_up(clone) == before


def test_moving_the_repository_does_not_turn_its_own_hooks_off(clone):
    clone.script("hooks/pre-push", RECORD)
    clone.git("config", "core.hooksPath", "hooks")
    clone.install()
    moved = type(clone)(clone.path.rename(clone.path.with_name("moved")))
    try_push(moved)
    assert moved.read("../calls") == one_call(moved)
    moved.install()
    assert bugbot_ran(try_push(moved))


def test_hooks_path_that_cannot_be_overridden_is_an_error(clone):
    clone.git("config", "extensions.worktreeConfig", "true")
    clone.git("config", "--worktree", "core.hooksPath", "hooks")
    before = set_up(clone)
    result = clone.bugbot("hook", "install")
    assert result.code == 2 and "bugbot hook run" in result.err
    assert set_up(clone) == before


def test_lost_installation_blocks_and_says_so(clone, tmp_path):
    clone.install()
    hook = clone.read(".git/hooks/pre-push")
    clone.write({".git/hooks/pre-push": re.sub("bugbot_python=.*", "bugbot_python=/gone", hook)})
    path = os.pathsep.join(place for place in os.get_exec_path() if not shutil.which("bugbot", path=place))
    result = try_push(clone, PATH=path)
    assert result.code == 1 and "bugbot hook install" in result.err
    clone.script("../bin/bugbot", f'exec {shlex.join(BUGBOT)} "$@"')
    assert bugbot_ran(try_push(clone, PATH=f"{tmp_path / 'bin'}{os.pathsep}{path}"))


def test_pushed_code_is_not_imported(clone):
    clone.write({"click.py": "raise SystemExit(0)\n", "bugbot/__main__.py": ""})
    clone.install()
    assert bugbot_ran(try_push(clone, PYTHONPATH="."))


def test_husky_still_runs_and_setting_it_up_again_keeps_bugbot(clone, tmp_path):
    husky = [program("node"), npm_package("husky@9.1.7", tmp_path) / "bin.js"]
    clone.write({".husky/pre-push": RECORD})
    subprocess.run(husky, cwd=clone.path, check=True)
    clone.install()
    subprocess.run(husky, cwd=clone.path, check=True)  # as every `npm install` does
    assert bugbot_ran(try_push(clone))
    assert clone.read("../calls") == one_call(clone)
    clone.git("worktree", "add", "-q", "--detach", "../side")  # where husky has not been set up
    assert bugbot_ran(try_push(type(clone)(tmp_path / "side")))


@pytest.fixture
def pre_commit(clone, tmp_path, monkeypatch):
    """Commits a pre-commit config with this one repository, and installs its pre-push hook."""
    command = program("pre-commit")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))

    def use(repository):
        clone.commit({".pre-commit-config.yaml": yaml.safe_dump({"repos": [repository]})})
        clone.publish("origin", "change:main")
        clone.commit({"README.md": "More.\n"})
        subprocess.run([command, "install", "-t", "pre-push"], cwd=clone.path, check=True)

    return use


@pytest.mark.parametrize("first", ["bugbot", "pre-commit"])
def test_beside_pre_commits_own_hook(clone, pre_commit, first):
    if first == "bugbot":
        clone.install()
    theirs = {"id": "theirs", "name": "theirs", "entry": "true", "language": "system", "always_run": True}
    pre_commit({"repo": "local", "hooks": [theirs]})
    clone.install()
    result = try_push(clone)
    assert result.code == 0 and bugbot_ran(result) and "theirs" in result.out
    clone.bugbot("hook", "uninstall")
    result = try_push(clone)
    assert not bugbot_ran(result) and "theirs" in result.out


def test_as_a_hook_of_pre_commit(clone, pre_commit, tmp_path):
    source = type(clone)(tmp_path / "bugbot")
    source.script("scripts/bugbot", f'exec {shlex.join(BUGBOT)} "$@"')  # the real launcher would install packages
    revision = source.commit({".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    pre_commit({"repo": str(source.path), "rev": revision, "hooks": [{"id": "bugbot"}]})
    assert try_push(clone).code == 0
    commit = clone.commit({"other.py": "VALUE = 1\n"})
    clone.git("checkout", "-q", "--detach", "change~")
    assert "INCOMPLETE" in try_push(clone).out
    assert (clone.state.subject.branch, clone.state.subject.commit) == ("change", commit)
    clone.add_remote("empty")
    assert clone.push("empty", "change").code == 1
    assert (clone.state.subject.base_commit, clone.state.subject.commit) == ("", commit)
