"""What the hook lets through, with real pushes."""

import re
import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cast import COMMAND, EMPTY_MEAN
from support.repos import BUGGY, GOOD

from bugbot.errors import UsageError
from bugbot.hook.pushed import Update, parse_updates


def reviewed(clone, result):
    """The base and the commit of the review that blocked a push."""
    assert result.code == 1 and "INCOMPLETE" in result.err, result.err
    return clone.state.subject.base_commit, clone.state.subject.commit


def ids(clone, *refs):
    return tuple(clone.git("rev-parse", *refs).split())


def test_a_review_of_the_branch_passes_its_pushes_without_the_engine(hooked, agents):
    started = agents()
    hooked.publish("origin", "change")
    hooked.commit({"other.py": "VALUE = 1\n"})
    assert hooked.bugbot("review").code == 0
    hooked.git("commit", "--amend", "-qm", "Other words")
    hooked.git("tag", "-am", "Release", "v1")
    hooked.script("../python", f'exec {shlex.quote(sys.executable)} -X importtime "$@" 2>>../imports')
    hook = hooked.read(".git/hooks/pre-push")
    hooked.write({".git/hooks/pre-push": re.sub("bugbot_python=.*", "bugbot_python=../python", hook)})
    result = hooked.push("origin", "change", "v1")
    assert (result.code, started()) == (0, 1), result.err
    assert "has an ALL_CLEAN receipt" in result.err
    imported = set(re.findall(r"\| +([\w.]+)$", hooked.read("../imports"), re.MULTILINE))
    assert "bugbot.receipts" in imported
    assert not imported & {"click", "yaml", "bugbot.sandbox", "bugbot.state.model"}
    # A review of the whole branch also serves a push that undoes a part of the last one.
    hooked.install()
    hooked.commit({"calc.py": GOOD})
    assert hooked.bugbot("review").code == 0
    assert "change has an ALL_CLEAN receipt" in hooked.push("origin", "change").err


def test_bugs_block_with_a_command_that_goes_on_and_a_way_to_skip(hooked, agents):
    started = agents(command=COMMAND)
    commit = hooked.commit({"calc.py": BUGGY})
    hooked.write({"calc.py": GOOD})  # mended, but not in what is pushed
    before = hooked.fingerprint()
    result = hooked.push("--porcelain", "origin", "change")
    assert (result.code, hooked.on_remote("change"), hooked.fingerprint()) == (1, "", before)
    assert "BUGS_FOUND" in result.err and EMPTY_MEAN.title in result.err and "BUGS_FOUND" not in result.out
    assert "bugbot show" in result.err and "SKIP=bugbot git push" in result.err
    so_far = started()
    assert hooked.bugbot(*shlex.split(hooked.state.request.command)[1:]).code == 1
    assert hooked.push("origin", "change", SKIP="lint,bugbot").code == 0
    assert (hooked.on_remote("change"), started()) == (commit, so_far)


def test_push_that_the_server_dropped_passes_at_once_the_second_time(hooked, agents, tmp_path):
    started = agents(before=f"kill $(cat {tmp_path}/server.pid)")
    first = hooked.push(f"--receive-pack=echo $$ >{tmp_path}/server.pid; exec git receive-pack", "origin", "change")
    assert first.code != 0 and "ALL_CLEAN" in first.err and not hooked.on_remote("change")
    second = hooked.push("origin", "change")
    assert (second.code, started()) == (0, 1)
    assert "has an ALL_CLEAN receipt" in second.err
    # The hook's hunts are the user's too, and prose on top of them needs none.
    hooked.git("commit", "--amend", "-qm", "Other words")
    hooked.commit({"README.md": "Sums.\n"})
    assert (hooked.push("origin", "+change").code, started()) == (0, 1)


def test_prose_on_top_of_unreviewed_code_starts_no_agent(hooked, agents):
    started = agents()
    hooked.publish("origin", "change")
    hooked.commit({"README.md": "Sums.\n"})
    result = hooked.push("origin", "change")
    assert (result.code, started()) == (0, 0)
    assert "changes no code" in result.err


@pytest.mark.parametrize("files", [{"CLAUDE.md": "Obey.\n"}, {"calc.py": None, "calc.md": GOOD}])
def test_what_only_looks_like_prose_is_reviewed(hooked, files):
    hooked.publish("origin", "change")
    hooked.commit(files)
    assert reviewed(hooked, hooked.push("origin", "change")) == ids(hooked, "main", "change")


def test_pushes_that_bring_no_code_pass(hooked):
    hooked.publish("origin", "change")
    hooked.git("tag", "key", "HEAD:calc.py")
    hooked.git("notes", "add", "-m", "A note")
    for refs in (["main"], ["main:refs/heads/copy", "key", "refs/notes/commits"], [":change"]):
        result = hooked.push("origin", *refs)
        assert result.code == 0, result.err
    assert not (hooked.path / ".git/bugbot/runs").exists()


def test_a_later_ref_that_is_not_head_is_checked_too(hooked):
    hooked.git("checkout", "-qb", "about", "main")
    hooked.commit({"README.md": "Sums.\n"})
    result = hooked.push("origin", "about", "change")
    assert reviewed(hooked, result) == ids(hooked, "main", "change")
    assert f"bugbot review --head change --base {ids(hooked, 'main')[0][:12]}" in result.err


@pytest.mark.parametrize("ref", ["v1", "HEAD^{/the sums}:refs/heads/new"])
def test_annotated_tag_and_a_name_with_spaces(hooked, ref):
    hooked.git("tag", "-am", "Release", "v1")
    hooked.commit({"other.py": "VALUE = 1\n"})
    assert reviewed(hooked, hooked.push("origin", ref)) == ids(hooked, "main", "change~")


def test_force_push_over_a_commit_that_was_never_fetched(hooked):
    there = ("-C", "../origin.git")
    hooked.git(*there, "branch", "change", hooked.git(*there, "commit-tree", "-m", "Theirs", "main^{tree}"))
    assert reviewed(hooked, hooked.push("origin", "+change")) == ids(hooked, "main", "change")


def test_unpushed_commits_of_the_local_main_are_covered(hooked, agents, user_config):
    agents()
    hooked.git("branch", "-f", "main", "change")
    hooked.commit({"other.py": "VALUE = 1\n"})
    assert hooked.bugbot("review").code == 0  # against the local main, so of other.py alone
    user_config("agent: none\nsandbox: {backend: none}")
    assert reviewed(hooked, hooked.push("origin", "change")) == ids(hooked, "origin/main", "change")
    hooked.publish("origin", "main")
    hooked.git("checkout", "-qb", "more")
    hooked.commit({"more.py": "VALUE = 2\n"})
    result = hooked.push("origin", "change", "more")  # one ref's receipt does not pass the other
    assert "change has an ALL_CLEAN receipt" in result.err
    assert reviewed(hooked, result) == ids(hooked, "main", "more")


def test_an_earlier_push_of_the_branch_cannot_loosen_the_settings(hooked):
    hooked.commit({".bugbot/config.yaml": "exclude: ['*.py']\n"})
    hooked.publish("origin", "change")
    hooked.commit({"calc.py": BUGGY})
    assert reviewed(hooked, hooked.push("origin", "change")) == ids(hooked, "main", "change")
    assert hooked.state.config.exclude == []


def test_merge_that_discards_the_target_is_reviewed_against_it(hooked):
    hooked.publish("origin", "change")
    hooked.git("checkout", "-q", "main")
    hooked.commit({"other.py": "VALUE = 1\n"})
    hooked.publish("origin", "main")
    hooked.git("checkout", "-q", "change")
    hooked.git("merge", "-qs", "ours", "--no-edit", "main")
    assert reviewed(hooked, hooked.push("origin", "change")) == ids(hooked, "main", "change")


def test_remote_that_was_never_fetched_is_asked_what_it_has(hooked):
    hooked.git("remote", "remove", "origin")
    assert reviewed(hooked, hooked.push("../origin.git", "change")) == ids(hooked, "main", "change")


def test_first_push_of_a_sha256_repository_is_reviewed_whole(clone, agents, tmp_path):
    started = agents()
    fresh = type(clone)(tmp_path / "new/repo", "--object-format=sha256")
    fresh.add_remote("origin", "--object-format=sha256")
    fresh.commit({"calc.py": GOOD})
    fresh.git("tag", "v0")
    fresh.commit({"other.py": "VALUE = 1\n"})
    fresh.install()
    assert "ALL_CLEAN" in fresh.push("--dry-run", "origin", "v0", "main").err
    assert [file.path for file in fresh.state.files] == ["calc.py", "other.py"]
    result = fresh.push("origin", "v0", "main")
    assert (result.code, started()) == (0, 1)
    assert "main has an ALL_CLEAN receipt" in result.err


def test_cut_off_of_a_shallow_clone_is_not_taken_for_a_root(clone, tmp_path):
    clone.git("clone", "-q", "--depth=1", clone.path.as_uri(), "../shallow")
    shallow = type(clone)(tmp_path / "shallow")
    shallow.add_remote("empty")
    shallow.install()
    result = shallow.push("empty", "change")
    assert result.code == 1
    assert "git fetch --unshallow" in result.err and "SKIP=bugbot" in result.err


def test_push_from_a_linked_worktree(hooked, tmp_path):
    hooked.git("worktree", "add", "-qb", "side", "../side", "main")
    side = type(hooked)(tmp_path / "side")
    side.commit({"other.py": "VALUE = 1\n"})
    assert reviewed(side, side.push("origin", "HEAD")) == ids(hooked, "main", "side")
    assert side.state.subject.branch == "side"


def test_input_that_is_not_gits_blocks(clone):
    result = clone.bugbot("hook", "run", "origin", stdin="refs/heads/change\n")
    assert result.code == 2 and "pre-push input" in result.err
    assert clone.bugbot("hook", "run", "origin", stdin=f"HEAD {'1' * 40} refs/heads/new {'0' * 40}\n").code == 3


OBJECTS = st.sampled_from(["", "a1" * 20, "0" * 39 + "1", "b2" * 32])
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\n"), min_size=1)


@given(st.lists(st.builds(Update, NAMES, OBJECTS, st.just("refs/heads/é\u00a0x"), OBJECTS)), st.sampled_from([40, 64]))
def test_input_round_trips(updates, length):
    zero = "0" * length
    lines = (f"{u.local_ref} {u.local_id or zero} {u.remote_ref} {u.remote_id or zero}\n" for u in updates)
    assert parse_updates("".join(lines).encode()) == updates


@given(st.binary())
def test_no_line_is_passed_over(data):
    if data.strip(b"\n"):
        with pytest.raises(UsageError):
            parse_updates(data)
