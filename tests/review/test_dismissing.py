"""A dismissal holds for as long as its code does."""

from support.cast import EMPTY_MEAN, Cast, review
from support.repos import BUGGY, Repo


class Stubborn(Cast):
    """Reports the same bug every time, in new words."""

    bugs = (EMPTY_MEAN,)
    words = "mean is wrong"

    def hunter(self, agent):
        if not self.agents[1:]:
            agent.prove(agent.report(EMPTY_MEAN, title=self.words)["id"], EMPTY_MEAN)
        agent.finish_hunt()


def saying(words):
    cast = Stubborn()
    cast.words = words
    return cast


def statuses(report):
    return [finding["status"] for finding in report["findings"]]


def test_it_survives_moves_and_rewording_and_lapses_with_its_code(buggy):
    (finding,) = review(buggy, Stubborn())["findings"]
    assert "ALL_CLEAN" in buggy.bugbot("dismiss", finding["id"][:5], "--reason", "callers never do that").out
    assert buggy.bugbot("verify").code == 0

    buggy.write({"calc.py": "import os\n\nHERE = os.curdir\n" + BUGGY})
    report = review(buggy, saying("division by zero"))
    assert (report["verdict"], statuses(report)) == ("ALL_CLEAN", ["dismissed"])

    buggy.write({"calc.py": BUGGY.replace("def mean(values):", "def mean(values):\n    values = list(values)")})
    report = review(buggy, Cast())
    assert (report["verdict"], next(f["status"] for f in report["findings"] if f["id"] == finding["id"])) == (
        "BUGS_FOUND",
        "open",
    )


def test_another_bug_on_the_same_line_is_not_swallowed(buggy):
    class Discerning(Stubborn):
        words = "another bug"

        def judge(self, agent):
            assert "[dismissed] mean is wrong" in agent.prompt
            agent.rule({"ruling": "keep", "distinct": True})

    review(buggy, Stubborn())
    buggy.bugbot("dismiss", "--in", ".", "--reason", "accepted")
    buggy.write({"other.py": "VALUE = 1\n"})
    assert statuses(review(buggy, Discerning())) == ["open", "dismissed"]


def test_a_shared_dismissal_counts_only_from_the_base(buggy, tmp_path):
    (finding,) = review(buggy, Stubborn())["findings"]
    buggy.bugbot("dismiss", finding["id"], "--reason", "accepted", "--share")
    shared = {".bugbot/dismissed.yaml": buggy.read(".bugbot/dismissed.yaml")}
    buggy.commit({})
    buggy.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    assert review(clone, saying("new words"), "--base", "origin/main")["verdict"] == "BUGS_FOUND"

    clone.git("checkout", "-q", "main")
    clone.commit(shared)
    clone.git("checkout", "-qb", "again")
    clone.commit({"calc.py": BUGGY})
    report = review(clone, saying("newer words"))
    assert (report["verdict"], statuses(report)) == ("ALL_CLEAN", ["dismissed"])


def test_dismissing_a_finding_drops_its_waiting_fix(buggy):
    findings = review(buggy, Cast(), "--fix")["findings"]
    buggy.bugbot("dismiss", findings[0]["id"], "--reason", "intended")
    report = review(buggy, Cast(), "--fix")
    assert sorted(statuses(report)) == ["dismissed", "fixed"]
    assert buggy.git("rev-list", "--count", "change..bugbot/change") == "1"


def test_dismissing_gives_no_verdict_on_code_that_has_changed_since(buggy):
    (finding,) = review(buggy, Stubborn())["findings"]
    buggy.write({"other.py": "VALUE = 1\n"})
    result = buggy.bugbot("dismiss", finding["id"], "--reason", "accepted")
    assert (result.code, "ALL_CLEAN" in result.out, "has changed since" in result.out) == (0, False, True)
