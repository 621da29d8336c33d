import venv

import pytest
from support.cast import Cast, review
from support.repos import Repo

WORDS = """import os
import random
import re

SPACE = re.compile(r"\\s+")


def squeeze(text):
    return SPACE.sub(" ", text).strip()


def size(count: float) -> str:
    return f"{int(count)} bytes"


def label(name):
    return f"{name}-{random.random()}"


def _parts(text):
    return text.split(",")


class Tags:
    def __init__(self, text):
        self._names = _parts(text)

    def add(self, name):
        if name not in self._names:
            self._names.append(name)

    @property
    def names(self):
        return list(self._names)
"""
TESTS = """from words import *


def test_squeeze():
    assert squeeze("a  b") == "a b"


def test_tags():
    tags = Tags("a,b")
    tags.add("c")
    assert tags.names == ["a", "b", "c"]


def test_label():
    assert label("a")
"""
REFACTORED = (
    WORDS.replace("_names", "_items")
    .replace('return text.split(",")', 'return iter(text.split(","))')
    .replace("= _parts(text)", "= [*_parts(text)]")
    .replace('SPACE.sub(" ", text).strip()', '" ".join(text.split())')
    .replace('f"{int(count)} bytes"', '"%d bytes" % count')
    .replace('f"{name}-{random.random()}"', 'f"{name}-" + str(random.random())')
)
ONLY_SPACES = WORDS.replace(r"\s+", " +")


@pytest.fixture
def change(tmp_path, user_config):
    def make(files, seconds=30):
        user_config(f"behaviour_seconds: {seconds}")
        repo = Repo(tmp_path / "repo")
        venv.create(repo.path / ".venv", symlinks=True)
        repo.commit({"words.py": WORDS, "tests/test_words.py": TESTS, ".gitignore": ".venv/\n"})
        repo.git("checkout", "-q", "-b", "change")
        repo.commit(files)
        return repo

    return make


def differences(report):
    return {row["function"]: row for row in report["findings"] if row["source"] == "behaviour"}


class Judges(Cast):
    bugs = ()

    def __init__(self, ruling):
        super().__init__()
        self.ruling = {"ruling": ruling, "reason": "asked for", "severity": "S2"}

    def judge(self, agent):
        agent.rule(self.ruling)

    def fixer(self, agent):
        for finding in agent.findings:
            agent.call("edit", {"id": finding, "path": "words.py", "old": '" +"', "new": r'"[\s]+"'})
        agent.call("finish", {"summary": "Any white space counts again."})


def test_with_no_model_it_shows_small_inputs_with_proofs_that_replay(change):
    edited = ONLY_SPACES.replace("{int(count)}", "{count:g}").replace("if name not in self._names", "if name")
    repo = change({"words.py": edited})
    report = repo.bugbot("review", "--agent", "none", "--format", "json").json
    found = differences(report)

    assert found.keys() == {"squeeze", "size", "Tags.add"}  # from a constant, a type hint, and an object's state
    assert len(found["squeeze"]["input"]) <= len(r"squeeze('a\x1cb')")
    assert found["Tags.add"]["input"].endswith("; subject.names")
    assert {(row["priority"], row["outcome"], row["blocking"]) for row in found.values()} == {
        ("INFO", "regression", False)
    }
    assert "Behaviour changed: squeeze(" in repo.bugbot("status").out
    replay = repo.bugbot("replay", found["squeeze"]["id"])
    assert replay.code == 1 and "base: passed" in replay.out
    assert not (repo.path / ".hypothesis").exists()

    repo.write({"words.py": WORDS.replace("{int(count)}", "{count:g}")})
    later = repo.bugbot("review", "--agent", "none", "--format", "json").json
    assert [row["function"] for row in later["findings"] if row["status"] == "open"] == ["size"]


def test_a_pure_refactor_shows_nothing_and_needs_no_judge(change):
    cast = Judges("keep")
    report = review(change({"words.py": REFACTORED}), cast)
    assert (report["verdict"], report["findings"], cast.roles()) == ("ALL_CLEAN", [], ["hunter"] * 3)
    assert any("reaching 7 of 7 changed functions" in note for note in report["notes"])
    assert "words.py: size: no test was seen to run line 13" in cast.agents[0].prompt


def test_one_judge_sets_an_intended_difference_aside(change):
    cast = Judges("set-aside")
    report = review(change({"words.py": ONLY_SPACES}), cast)
    assert (report["verdict"], cast.roles().count("judge")) == ("ALL_CLEAN", 1)
    assert differences(report)["squeeze"]["status"] == "set-aside"


def test_a_kept_difference_blocks_and_is_fixed_without_a_second_diff(change):
    repo = change({"words.py": ONLY_SPACES})
    assert differences(review(repo, Judges("keep")))["squeeze"]["priority"] == "CRITICAL"
    notes = repo.state.behaviour.notes
    assert review(repo, Judges("keep"), "--fix")["branch"]["clean"]
    assert repo.bugbot("apply").code == 0
    assert "behaviour diff" not in repo.bugbot("review", "--agent", "host").err
    assert repo.state.behaviour.notes == notes


def test_a_test_that_the_change_bends_is_run_as_base_had_it(change):
    bent = TESTS.replace('["a", "b", "c"]', '["c", "a", "b"]').replace('label("a")', 'label("b")')
    repo = change({"words.py": WORDS.replace("append(name)", "insert(0, name)"), "tests/test_words.py": bent})
    found = differences(repo.bugbot("review", "--agent", "none", "--format", "json").json)
    assert "test_tags fails as base had it" in found["test_tags"]["title"] and "test_label" not in found
    assert repo.bugbot("replay", found["test_tags"]["id"]).code == 1


def test_calls_that_hang_die_or_reach_out_are_cut_off_and_the_rest_go_on(change):
    trouble = '''    if count < 0:
        while True:
            pass
    if count == 0:
        os._exit(1)
    if count > 1e8:
        os.system("true")
    return f"{count:g} bytes"'''
    repo = change(
        {"words.py": WORDS.replace('    return f"{int(count)} bytes"', trouble) + "\n\ndef _unused():\n    pass\n"}, 8
    )
    report = repo.bugbot("review", "--agent", "none", "--format", "json").json
    assert "size" in differences(report)
    assert any("Not reached: _unused" in note for note in report["notes"])
    assert any("ran out of time or memory on head only" in lead for lead in repo.state.behaviour.leads["words.py"])


def test_an_environment_variable_is_an_input_and_any_fix_of_a_crash_passes(change):
    reads = WORDS + '\n\ndef editor():\n    return os.environ.get("EDITOR", "vi").split(" ")[0]\n'
    repo = change({"words.py": reads})
    repo.write({"words.py": reads.replace('.split(" ")', ".split()")})
    report = repo.bugbot("review", "--base", "HEAD", "--agent", "none", "--format", "json").json
    (crash,) = [row for row in report["findings"] if "IndexError" in row["title"]]
    assert crash["input"] == "EDITOR='' editor()"
    repo.write({"words.py": reads.replace('.split(" ")[0]', ' or "vi"')})
    assert repo.bugbot("replay", crash["id"]).code == 0


def test_a_budget_of_zero_turns_it_off(change):
    report = change({"words.py": ONLY_SPACES}, 0).bugbot("review", "--agent", "none", "--format", "json").json
    assert not differences(report) and not report["notes"]
