"""Snapshots and bases in the odd states that real repositories are in."""

import os
import subprocess

import pytest
from support.cast import Cast, review
from support.repos import GOOD, HARMLESS, Repo

from bugbot.change.context import diff_files
from bugbot.change.git import Repository
from bugbot.errors import UsageError
from bugbot.review.start import begin, check_request
from bugbot.state.model import Request
from bugbot.workspace import Workspace


def started(repo, **request):
    order = check_request(Repository.find(repo.path), Request(**request), {})
    workspace = Workspace(order.run)
    return workspace, begin(workspace, order)


def files(repo, **request):
    return {file.path: file.skipped for file in started(repo, **request)[1].files}


def shown(repo):
    workspace, state = started(repo)
    return "\n".join(block for diff in diff_files(workspace.store, state.files) for block in diff.blocks)


def clone(repo, path, *options):
    repo.git("clone", "-q", *options, f"file://{repo.path}", str(path))
    return Repo(path)


def test_working_tree_index_and_commit_are_three_things(harmless):
    harmless.write({"staged.py": "1\n", "intended.py": "2\n", "untracked.py": "3\n", "tests/__init__.py": None})
    harmless.git("add", "staged.py")
    harmless.git("add", "-N", "intended.py")
    before, objects = harmless.fingerprint(), harmless.git("count-objects", "-v")
    assert set(files(harmless)) == {"calc.py", "staged.py", "intended.py", "untracked.py", "tests/__init__.py"}
    assert set(files(harmless, staged=True)) == {"calc.py", "staged.py"}
    assert set(files(harmless, head="HEAD")) == {"calc.py"}
    assert (harmless.fingerprint(), harmless.git("count-objects", "-v")) == (before, objects)


def test_no_hook_filter_or_diff_program_runs_and_no_setting_hides_a_line(harmless, tmp_path):
    tattle = tmp_path / "tattle"
    tattle.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    tattle.chmod(0o755)
    harmless.write(
        {".git/hooks/post-index-change": tattle.read_text(), ".gitattributes": "* filter=f diff=d\n*.py -diff\n"}
    )
    (harmless.path / ".git/hooks/post-index-change").chmod(0o755)
    for key in ("filter.f.clean", "filter.f.smudge", "diff.d.textconv", "diff.external", "core.fsmonitor"):
        harmless.git("config", key, str(tattle))
    for key in (
        "filter.f.required",
        "diff.noprefix",
        "diff.mnemonicPrefix",
        "diff.suppressBlankEmpty",
        "diff.relative",
        "core.splitIndex",
    ):
        harmless.git("config", key, "true")
    harmless.git("config", "color.ui", "always")
    harmless.write({"calc.py": HARMLESS + "EXTRA = 1\n"})
    assert "   16 +EXTRA = 1" in shown(harmless)
    assert not (tmp_path / "ran").exists()


def test_odd_names_and_encodings(harmless):
    odd = ["HEAD", "café ü/a b.py", 'quo"te\t.py', "-n.py", "new\nline.py", "*.py"]
    harmless.write(dict.fromkeys(odd, "A = 1\n"))
    harmless.write({"dos.py": b"\xef\xbb\xbfA = 1\r\n\x0c\r\nB = 2", "latin.py": b"# coding: latin-1\nA = 'caf\xe9'\n"})
    assert files(harmless) == dict.fromkeys([*odd, "calc.py", "dos.py", "latin.py"], "")
    assert "    1 +A = 1\n    2 +\x0c\n    3 +B = 2" in shown(harmless)
    assert review(harmless, Cast())["verdict"] == "ALL_CLEAN"
    harmless.write({os.fsdecode(b"caf\xe9.py"): "A = 1\n"})
    assert review(harmless, Cast())["verdict"] == "INCOMPLETE"


def test_symlinks_are_never_followed(harmless, tmp_path):
    (tmp_path / "outside").write_text("private\n")
    (harmless.path / "link.py").symlink_to(tmp_path / "outside")
    workspace, state = started(harmless)
    assert (workspace.show_to_agents(state.head) / "link.py").read_text() == str(tmp_path / "outside")
    assert "private" not in shown(harmless)


def test_a_file_can_become_a_folder_and_back(harmless):
    harmless.write({"calc.py": None})
    harmless.write({"calc.py/inner.py": GOOD})
    workspace, state = started(harmless)
    assert (workspace.exports.path(state.head) / "calc.py/inner.py").read_text() == GOOD
    assert (workspace.exports.path(state.subject.base_tree) / "calc.py").read_text() == GOOD


def test_skip_worktree_force_added_and_nested_repositories(harmless):
    harmless.write({"__pycache__/kept.py": "A = 1\n"})
    harmless.git("add", "-f", "__pycache__/kept.py")
    harmless.git("update-index", "--skip-worktree", "tests/test_calc.py")
    harmless.write({"tests/test_calc.py": None})
    Repo(harmless.path / "nested").write({"a.py": "A = 1\n"})
    assert files(harmless) == {"calc.py": "", "__pycache__/kept.py": "", "nested": "submodule"}


def test_an_edited_submodule_is_listed_and_left_alone(harmless, tmp_path):
    Repo(tmp_path / "library").commit({"a.py": "A = 1\n"})
    harmless.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "library")
    harmless.commit({})
    harmless.write({"library/a.py": "A = 2\n"})
    assert files(harmless, base="HEAD") == {"library": "submodule"}
    assert harmless.read("library/a.py") == "A = 2\n"


def test_moving_code_to_a_skipped_name_is_reviewed(harmless):
    harmless.git("mv", "calc.py", "notes.md")
    assert files(harmless) == {"notes.md": ""}


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_repository_without_a_commit(tmp_path, options):
    repo = Repo(tmp_path / "a: b", *options)
    repo.write({"calc.py": GOOD})
    assert review(repo, Cast())["verdict"] == "ALL_CLEAN"


def test_what_was_hunted_outlives_an_amend_and_gc(harmless):
    review(harmless, Cast())
    harmless.write({"calc.py": HARMLESS + "EXTRA = 1\n"})
    harmless.git("commit", "-qa", "--amend", "-m", "Again")
    harmless.git("reflog", "expire", "--expire=now", "--all")
    harmless.git("gc", "-q", "--prune=now")
    cast = Cast()
    assert (review(harmless, cast)["verdict"], len(cast.agents)) == ("ALL_CLEAN", 1)


def test_a_stale_local_main_does_not_widen_the_change(harmless, tmp_path):
    harmless.git("checkout", "-q", "main")
    mine = clone(harmless, tmp_path / "mine")
    harmless.commit({"theirs.py": "A = 1\n"})
    mine.git("fetch", "-q")
    mine.git("checkout", "-qb", "work", "origin/main")
    mine.commit({"mine.py": "A = 1\n"})
    assert set(files(mine)) == {"mine.py"}


def test_on_main_the_change_is_what_is_not_pushed(harmless, tmp_path):
    harmless.git("checkout", "-q", "main")
    mine = clone(harmless, tmp_path / "mine")
    mine.commit({"mine.py": "A = 1\n"})
    assert set(files(mine)) == {"mine.py"}


def test_a_stacked_branch_is_compared_with_its_upstream(harmless):
    harmless.git("checkout", "-qb", "second")
    harmless.commit({"second.py": "A = 1\n"})
    assert set(files(harmless)) == {"calc.py", "second.py"}
    harmless.git("branch", "-q", "--set-upstream-to", "change")
    assert set(files(harmless)) == {"second.py"}


def test_a_pushed_branch_is_not_its_own_base(harmless, tmp_path):
    assert set(files(clone(harmless, tmp_path / "mine"))) == {"calc.py"}


@pytest.mark.parametrize(
    ("options", "mend"), [(("--depth=1", "--no-single-branch"), "--unshallow"), (("--depth=1",), "--base")]
)
def test_a_shallow_clone_names_the_mend(harmless, tmp_path, options, mend):
    with pytest.raises(UsageError, match=mend):
        files(clone(harmless, tmp_path / "shallow", *options))


def test_the_variables_of_a_hook_do_not_redirect_git(harmless, tmp_path, monkeypatch):
    Repo(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))
    assert set(files(harmless)) == {"calc.py"}


@pytest.mark.parametrize("how", ["merge", "cherry-pick"])
def test_conflicts_are_refused(harmless, how):
    harmless.git("checkout", "-q", "main")
    harmless.commit({"calc.py": GOOD.replace("max(low, min(value, high))", "value")})
    subprocess.run(["git", how, "change"], cwd=harmless.path, capture_output=True)
    with pytest.raises(UsageError, match="merge"):
        files(harmless)
