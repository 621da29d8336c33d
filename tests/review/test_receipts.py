"""What `verify` accepts."""

from support.cast import Cast, review
from support.repos import HARMLESS


def test_a_receipt_follows_the_content_and_nothing_else(harmless):
    harmless.write({"other.py": "VALUE = 1\n"})
    assert harmless.bugbot("verify").code == 3
    review(harmless, Cast())
    harmless.commit({}, "Any words")
    assert harmless.bugbot("verify").code == 0
    (harmless.path / "other.py").chmod(0o755)
    harmless.commit({})
    assert harmless.bugbot("verify").code == 3
    assert harmless.bugbot("verify", "HEAD~1").code == 0
    for receipt in (harmless.path / ".git/bugbot/receipts").iterdir():
        receipt.write_bytes(receipt.read_bytes()[:100])
    assert harmless.bugbot("verify", "HEAD~1").code == 3


def test_a_commit_may_lack_only_scratch_files_that_nothing_used(harmless):
    harmless.commit({"calc.py": "import helpers\n" + HARMLESS + "\n\nONE = helpers.ONE\n"})
    harmless.write({"helpers.py": "ONE = 1\n", "try_it.py": "import calc\n\nprint(calc)\n"})
    assert review(harmless, Cast())["verdict"] == "ALL_CLEAN"
    assert harmless.bugbot("verify").code == 3
    harmless.git("add", "helpers.py")
    harmless.git("commit", "-qm", "Add what was forgotten")
    assert harmless.bugbot("verify").code == 0


def test_a_review_of_the_last_commit_does_not_vouch_for_those_before(harmless):
    harmless.commit({"other.py": "VALUE = 1\n"})
    assert review(harmless, Cast(), "--base", "HEAD~1")["verdict"] == "ALL_CLEAN"
    assert harmless.bugbot("verify").code == 3
    assert harmless.bugbot("verify", "--base", "HEAD~1").code == 0
    review(harmless, Cast(), "--head", "HEAD~1")
    assert harmless.bugbot("verify").code == 0
