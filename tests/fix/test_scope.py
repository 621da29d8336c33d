"""The scope lock, and edits as text."""

import pytest
from support.cast import EMPTY_MEAN, Cast, review

from bugbot.change.objects import FILE, SUBMODULE, SYMLINK, Entry
from bugbot.fix.edits import Conflict, replace
from bugbot.fix.scope import refusal
from bugbot.settings.config import Scope
from bugbot.state.model import Edit

MODES = {"src/a.py": FILE, "src/café.py": FILE, "src/link": SYMLINK, "src/sub": SUBMODULE, "docs/a.py": FILE}
ENTRIES = {path: Entry(mode, "1") for path, mode in MODES.items()}
SCOPE = Scope(allow=["src/**", "tests/", ".*"], deny=["src/billing/"])


@pytest.mark.parametrize(
    "path",
    [
        *["../a.py", "src/../docs/a.py", "/etc/passwd", "", "src//b.py", "src\\..\\b.py", "src/b\n.py"],
        *[".git/config", "src/.GIT/config", "src/.g\u200cit/config"],
        *["src/link", "src/link/a.py", "src/sub/a.py", "src/a.py/b.py", "src"],
        *["src/A.py", "SRC/b.py", "src/cafe\u0301.py", "src/billing/a.py", "src/Billing/a.py", "docs/a.py"],
        *[".github/workflows/ci.yml", ".GitHub/x.yml", ".env", "src/.ENV.local", ".bugbot/config.yaml"],
        *["tests/test_proof.py", "tests/Test_Proof.py"],
    ],
)
def test_refused(path):
    assert refusal(path, SCOPE, ENTRIES, ["tests/test_proof.py"])


@pytest.mark.parametrize("path", ["src/a.py", "src/café.py", "src/new/b c.py", "tests/test_other.py"])
def test_allowed(path):
    assert refusal(path, SCOPE, ENTRIES, ["tests/test_proof.py"]) == ""


def test_refusals_are_logged_and_a_rename_cannot_get_around_them(buggy, user_config):
    class Straying(Cast):
        bugs = (EMPTY_MEAN,)

        def fix(self, agent, finding, bug):
            for path in (".github/ci.yml", "tests/test_mean_of_nothing.py", "Tests/test_calc.py", "moved/calc.py"):
                assert agent.call("edit", {"path": path, "old": "", "new": "x"})["refused"]
            super().fix(agent, finding, bug)

    user_config("scope: {deny: [moved/]}")
    report = review(buggy, Straying(), "--fix")
    assert "refused 4 edits" in report["notes"][0]
    assert buggy.git("diff", "--name-only", "change", "bugbot/change").split() == [
        "calc.py",
        "tests/test_mean_of_nothing.py",
    ]


def test_the_lock_is_checked_again_on_the_result(buggy, user_config):
    class Overtaken(Cast):
        bugs = (EMPTY_MEAN,)

        def fixer(self, agent):
            super().fixer(agent)
            user_config("scope: {deny: [calc.py]}")

    assert review(buggy, Overtaken(), "--fix")["branch"] is None
    assert "`scope.deny` forbids it" in buggy.state.fixes[0].reason


def test_an_edit_keeps_encoding_and_line_endings():
    content = b"\xef\xbb\xbf# caf\xe9\r\na = 1\r\nb = 2\r\n"
    assert replace(content, Edit(path="f", old="a = 1\nb", new="a = 1\nc = 0\nb")) == content.replace(
        b"b =", b"c = 0\r\nb ="
    )
    for old in ("", " = ", "missing"):
        with pytest.raises(Conflict):
            replace(content, Edit(path="f", old=old, new="x"))
