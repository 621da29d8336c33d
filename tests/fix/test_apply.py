"""`apply`: three-way, all or nothing, and undone on request."""

import shutil

import pytest
from support import repos
from support.cast import EMPTY_MEAN, LOW_CLAMP, Cast, review


@pytest.fixture(scope="module")
def template():
    return {}


@pytest.fixture
def fixed(template, plain_project, tmp_path, tmp_path_factory):
    """A repository with two fixes waiting."""
    if not template:
        template["repo"] = repos.calculator(tmp_path_factory.mktemp("fixed"), repos.BUGGY)
        review(template["repo"], Cast(), "--fix")
    return repos.Repo(shutil.copytree(template["repo"].path, tmp_path / "repo"))


def id_of(repo, bug):
    return next(finding.id for finding in repo.state.causes if finding.title == bug.title)


def test_the_users_later_edits_are_kept_through_apply_and_undo(fixed):
    fixed.write({"calc.py": "EARLY = 1\n" + repos.BUGGY})
    assert "stale" in fixed.bugbot("status").out
    result = fixed.bugbot("apply")
    assert (result.code, "ALL_CLEAN" in result.out) == (0, False)
    assert all(text in fixed.read("calc.py") for text in ("EARLY", EMPTY_MEAN.new, LOW_CLAMP.new))
    fixed.write({"calc.py": "LATE = 2\n" + fixed.read("calc.py")})
    assert fixed.bugbot("apply", "--undo").code == 0
    assert fixed.read("calc.py") == "LATE = 2\nEARLY = 1\n" + repos.BUGGY
    assert fixed.git("status", "--short") == "M calc.py"
    assert fixed.bugbot("status").code == 1
    assert fixed.bugbot("apply").code == 0


def test_a_conflict_changes_nothing(fixed):
    fixed.write({"calc.py": repos.BUGGY.replace("min(value, high)", "min(high, value)")})
    before = fixed.fingerprint()
    result = fixed.bugbot("apply")
    assert (result.code, "calc.py has changed" in result.err, fixed.fingerprint()) == (2, True, before)


def test_one_fix_can_be_applied_alone(fixed):
    assert fixed.bugbot("apply", id_of(fixed, LOW_CLAMP)).code == 0
    assert fixed.read("calc.py") == repos.BUGGY.replace(LOW_CLAMP.old, LOW_CLAMP.new)
    assert fixed.bugbot("status", "--format", "json").json["branch"]["fixes"] == 1
    assert "ALL_CLEAN" in fixed.bugbot("apply").out


def test_files_that_git_does_not_see_are_not_overwritten(fixed):
    fixed.write({".git/info/exclude": "test_clamp_low.py\n", "tests/test_clamp_low.py": "mine\n"})
    before = fixed.fingerprint()
    assert (fixed.bugbot("apply").code, fixed.fingerprint()) == (2, before)


def test_a_failed_write_is_rolled_back(fixed, monkeypatch):
    from bugbot.fix import applying

    def write(path, *rest, real=applying.write_atomically):
        if path.name == "test_mean_of_nothing.py":
            raise OSError(28, "No space left on device")
        real(path, *rest)

    monkeypatch.setattr(applying, "write_atomically", write)
    before = fixed.fingerprint()
    assert (fixed.bugbot("apply").code, fixed.fingerprint()) == (3, before)


def test_line_endings_on_disk_are_kept(fixed):
    fixed.git("config", "core.autocrlf", "true")
    fixed.write({"calc.py": repos.BUGGY.replace("\n", "\r\n")})
    assert "ALL_CLEAN" in fixed.bugbot("apply").out
    assert EMPTY_MEAN.new.replace("\n", "\r\n") in fixed.read("calc.py")


def test_replay_and_show_follow_the_users_code(fixed):
    finding = id_of(fixed, EMPTY_MEAN)
    replay = fixed.bugbot("replay", finding)
    assert (replay.code, "ZeroDivisionError" in replay.out) == (1, True)
    assert all(text in fixed.bugbot("show", finding).out for text in (EMPTY_MEAN.check, "+    if not values:"))
    fixed.bugbot("apply")
    assert fixed.bugbot("replay", finding).code == 0


def test_another_branch_is_not_patched(fixed):
    fixed.git("checkout", "-q", "main")
    assert "switch to it first" in fixed.bugbot("apply").err
