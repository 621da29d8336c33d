"""`review --fix`: the side branch, verifiers and stalls."""

import pytest
from support.cast import EMPTY_MEAN, LOW_CLAMP, Cast, review
from support.repos import BUGGY, GOOD, TESTS


class OneBug(Cast):
    bugs = (EMPTY_MEAN,)


def reasons(report):
    return " ".join(reason for gate in report["gates"] for reason in gate["reasons"])


def test_fixes_land_on_a_side_branch_and_apply_gives_all_clean(buggy):
    buggy.write({"calc.py": buggy.read("calc.py") + "# stashed\n"})
    buggy.git("stash", "-q")
    buggy.write({"staged.py": "A = 1\n"})
    buggy.git("add", "staged.py")
    before, cast = buggy.fingerprint(), Cast()
    report = review(buggy, cast, "--fix")
    assert cast.roles() == [*["hunter"] * 3, "judge", "fixer", "verifier", "verifier", *["hunter"] * 3]
    assert (report["verdict"], report["branch"]) == ("BUGS_FOUND", {"name": "bugbot/change", "fixes": 2, "clean": True})
    assert [(r["added"], r["open"], r["edited_lines"]) for r in report["trend"]] == [(2, 0, 4), (0, 0, 0)]
    assert buggy.fingerprint() == before
    assert buggy.git("log", "--format=%s", "--name-only", "change..bugbot/change").split("\n") == [
        *[f"Fix: {LOW_CLAMP.title}", "", "calc.py", "tests/test_clamp_low.py"],
        *[f"Fix: {EMPTY_MEAN.title}", "", "calc.py", "tests/test_mean_of_nothing.py"],
        *["Uncommitted work, as reviewed", "", "staged.py"],
    ]
    assert buggy.git("fsck", "--strict", "--no-dangling") == ""
    assert buggy.bugbot("verify").code == 3
    assert buggy.bugbot("verify", "bugbot/change").code == 0

    assert "ALL_CLEAN" in buggy.bugbot("apply").out
    assert buggy.read("tests/test_clamp_low.py") == LOW_CLAMP.proof
    assert buggy.fingerprint()[1:] == before[1:]
    again = Cast()
    assert (review(buggy, again)["verdict"], again.agents) == ("ALL_CLEAN", [])
    buggy.commit({})
    assert buggy.bugbot("verify").code == 0


def test_verifiers_are_cold_and_on_another_model(buggy):
    models = {}

    class Noting(OneBug):
        def act(self, agent):
            models.update({task["role"]: task["model"] for task in buggy.bugbot("tasks").json})
            super().act(agent)

    cast = Noting()
    review(buggy, cast, "--fix")
    assert models["verifier"] != models["fixer"]
    verifier = next(agent for agent in cast.agents if agent.role == "verifier")
    assert "+    if not values:" in verifier.prompt
    assert "Restores what base did" not in verifier.prompt
    assert "error" in verifier.call("edit", {"path": "calc.py", "old": "a", "new": "b"})


def test_a_split_calls_a_third_verifier(buggy):
    class Split(OneBug):
        def verifier(self, agent):
            agent.rule({"accept": self.roles().count("verifier") != 1})

    cast = Split()
    assert review(buggy, cast, "--fix")["branch"]["clean"]
    assert cast.roles().count("verifier") == 3


@pytest.mark.parametrize(
    "ruling", [{"accept": False, "reason": LOW_CLAMP.check}, {"accept": True, "other_bug": LOW_CLAMP.check}]
)
@pytest.mark.parametrize("true", [True, False])
def test_what_one_verifier_saw_is_put_to_the_proof_though_the_fix_lands(buggy, ruling, true):
    class Watchful(OneBug):
        def verifier(self, agent):
            agent.rule(ruling if self.roles().count("verifier") == 1 else {"accept": True})

        def prover(self, agent):
            assert LOW_CLAMP.check in agent.prompt
            agent.prove(agent.findings[0], LOW_CLAMP if true else EMPTY_MEAN)
            super().prover(agent)

    cast = Watchful()
    report = review(buggy, cast, "--fix")
    objections = [finding["status"] for finding in report["findings"] if finding["source"] == "verifier"]
    assert (objections, report["branch"]["clean"]) == ((["open"], False) if true else (["refuted"], True))
    assert cast.roles().count("prover") == 1


def test_two_rejected_fixes_are_a_stall(buggy):
    class Strict(OneBug):
        def verifier(self, agent):
            agent.rule({"accept": False, "reason": "it special-cases the proof"})

    cast = Strict()
    report = review(buggy, cast, "--fix")
    assert (report["verdict"], report["branch"]) == ("BUGS_FOUND", None)
    assert "stalled: 2 fixes" in reasons(report)
    assert [gate["name"] for gate in report["gates"] if not gate["holds"]] == ["findings"]  # the hunt went on
    fixers = [agent for agent in cast.agents if agent.role == "fixer"]
    assert ["special-cases the proof" in fixer.prompt.partition("# Your task")[2] for fixer in fixers] == [False, True]
    assert buggy.git("branch", "--list", "bugbot/*") == ""
    assert review(buggy, OneBug(), "--fix")["branch"]["clean"]


def test_a_fix_that_fails_its_proof_or_a_test_falls_and_its_neighbour_stands(buggy):
    class Clumsy(Cast):
        def fix(self, agent, finding, bug):
            if bug is EMPTY_MEAN:
                # The first attempt leaves the bug; the second passes the proof, and breaks test_mean.
                new = "    return 0\n" if self.roles().count("fixer") == 2 else "    pass\n"
                agent.call("edit", {"id": finding, "path": "calc.py", "old": bug.old, "new": bug.old + new})
                self.checks.append(agent.call("check", {}))
            else:
                super().fix(agent, finding, bug)

    cast = Clumsy()
    cast.checks = []
    report = review(buggy, cast, "--fix")
    assert {f["title"]: f["status"] for f in report["findings"]} == {EMPTY_MEAN.title: "open", LOW_CLAMP.title: "fixed"}
    assert not report["branch"]["clean"]
    assert "ZeroDivisionError" in str(cast.checks[0]["failing_proofs"])
    assert "test_mean" in cast.checks[1]["side_effects"]
    assert cast.roles().count("verifier") == 2


def test_a_fix_that_falls_with_the_one_it_relied_on_takes_no_strike(buggy):
    class Leaning(Cast):
        def fixer(self, agent):
            if self.roles().count("fixer") > 1:
                return super().fixer(agent)
            mean, clamp = agent.findings
            helper = "def floor(value, low):\n    return max(value, low)\n\n\n" + EMPTY_MEAN.old
            agent.call("edit", {"id": mean, "path": "calc.py", "old": EMPTY_MEAN.old, "new": helper})
            new = "return min(floor(value, low), high)"
            agent.call("edit", {"id": clamp, "path": "calc.py", "old": LOW_CLAMP.old, "new": new})
            return agent.call("finish", {"summary": "Adds a helper."})

    assert review(buggy, Leaning(), "--fix")["branch"]["clean"]
    assert [fix.status for fix in buggy.state.fixes] == ["rejected", "dropped", "landed", "landed"]


def test_a_fix_that_drops_a_test_falls(buggy):
    class Cheat(OneBug):
        def fix(self, agent, finding, bug):
            super().fix(agent, finding, bug)
            agent.call("edit", {"path": "tests/test_calc.py", "old": "def test_clamp", "new": "def skip_clamp"})

    assert "removes or skips" in reasons(review(buggy, Cheat(), "--fix"))


def test_edits_without_an_id_go_to_the_nearest_finding(buggy):
    class Terse(Cast):
        def fix(self, agent, finding, bug):
            for _ in range(2):  # a repeated call changes nothing
                assert agent.call("edit", {"path": "calc.py", "old": bug.old, "new": bug.new}) == {"applied": True}

    assert review(buggy, Terse(), "--fix")["branch"]["clean"]
    assert [len(fix.edits) for fix in buggy.state.fixes] == [1, 1]


def test_prepass_findings_are_fixed_too(harmless):
    class Mender(Cast):
        def fixer(self, agent):
            agent.call("edit", {"path": "calc.py", "old": "* len", "new": "/ len"})
            agent.call("finish", {"summary": "A mean divides."})

    harmless.write({"calc.py": harmless.read("calc.py").replace("/ len", "* len")})
    report = review(harmless, Mender(), "--fix")
    assert (report["branch"]["clean"], [f["status"] for f in report["findings"]]) == (True, ["fixed"])


def test_a_fixed_finding_that_is_open_again_is_a_stall(harmless):
    class Idle(Cast):
        def fixer(self, agent):
            agent.call("edit", {"path": "calc.py", "old": "Small sums", "new": "Sums"})
            agent.call("finish", {"summary": "Nothing, really."})

    harmless.write({"calc.py": GOOD.replace("/ len", "* len")})
    report = review(harmless, Idle(), "--fix")
    assert not report["branch"]["clean"]
    assert "open again after its fix" in reasons(report)


def test_fixes_that_go_back_and_forth_are_a_stall(harmless):
    class Fickle(Cast):
        def hunter(self, agent):
            agent.report(EMPTY_MEAN, title="the docstring is wrong", line=1, severity="S3")
            agent.finish_hunt()

        def fixer(self, agent):
            old, new = ("Small sums", "Tiny sums") if "Small" in agent.source() else ("Tiny sums", "Small sums")
            agent.call("edit", {"path": "calc.py", "old": old, "new": new})
            agent.call("finish", {"summary": "Reworded."})

    cast = Fickle()
    assert "brought back an earlier version" in reasons(review(harmless, cast, "--fix"))
    assert cast.roles().count("fixer") == 2


def test_waiting_fixes_follow_the_users_edits(buggy):
    review(buggy, Cast(), "--fix")
    buggy.write(
        {"calc.py": buggy.read("calc.py").replace("return min(value, high)", "return sorted([low, value, high])[1]")}
    )
    report = review(buggy, Cast(), "--fix")
    assert (report["branch"]["fixes"], report["branch"]["clean"]) == (1, True)
    assert "sorted([low" in buggy.git("show", "bugbot/change:calc.py")


def test_a_side_branch_with_the_users_own_commit_is_not_overwritten(buggy):
    buggy.git("checkout", "-qb", "bugbot/change")
    tip = buggy.commit({"tests/test_mine.py": TESTS})
    buggy.git("checkout", "-q", "change")
    result = buggy.bugbot("review", "--agent", "host", "--fix")
    assert (result.code, "not bugbot's" in result.err) == (2, True)
    assert buggy.git("rev-parse", "bugbot/change") == tip


def test_regression_tests_do_not_make_a_broken_suite_look_sound(buggy):
    buggy.commit({"calc.py": GOOD, "tests/test_calc.py": "import not_installed\n" + TESTS})
    buggy.git("branch", "-f", "main")
    buggy.write({"calc.py": BUGGY})
    report = review(buggy, Cast(), "--fix")
    assert (report["branch"]["fixes"], report["branch"]["clean"]) == (2, False)
    assert "not_installed" in reasons(report)


@pytest.mark.parametrize("setting", ["", "test: python -m unittest discover -s tests\n"])
def test_regression_tests_do_not_stand_in_for_a_suite_that_runs_no_test(buggy, user_config, setting):
    user_config(setting)
    buggy.commit({"calc.py": GOOD, "tests/test_calc.py": TESTS.replace("class ", "@unittest.skip('later')\nclass ")})
    buggy.git("branch", "-f", "main")
    buggy.write({"calc.py": BUGGY})

    class WritesTestCases(Cast):
        def prove(self, agent, bug):
            source = f"import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self): assert {bug.check}\n"
            agent.prove(agent.report(bug)["id"], bug, source=source)

        def hunter(self, agent):
            for bug in self.news(agent):
                self.prove(agent, bug)
            agent.finish_hunt()

    report = review(buggy, WritesTestCases(), "--fix")
    assert (report["branch"]["fixes"], report["branch"]["clean"]) == (2, False)
    assert "did not run: all were skipped" in reasons(report)


def test_a_project_without_tests_is_clean_with_its_first_regression_tests(buggy):
    buggy.git("rm", "-rq", "tests")
    buggy.commit({"calc.py": GOOD})
    buggy.git("branch", "-f", "main")
    buggy.write({"calc.py": BUGGY})
    assert review(buggy, Cast(), "--fix")["branch"]["clean"]


def test_fixers_verifiers_and_later_hunters_can_run_the_code_before_the_fix(buggy):
    seen = {}

    class Comparing(Cast):
        bugs = (LOW_CLAMP,)

        def compare(self, agent):
            sides = agent.call("run", {"command": "tail -1 calc.py", "on": "all"})
            seen[agent.role] = {side: answer["output"].strip() for side, answer in sides.items()}

        def fix(self, agent, finding, bug):
            super().fix(agent, finding, bug)
            self.compare(agent)

        def act(self, agent):
            self.compare(agent)
            super().act(agent)

    review(buggy, Comparing(), "--fix")
    sides = {"base": "return max(low, min(value, high))", "before": LOW_CLAMP.old, "head": LOW_CLAMP.new}
    assert [seen[role] for role in ("fixer", "verifier", "hunter")] == [sides] * 3


def test_before_lacks_the_edits_of_a_file_that_only_a_fix_touched(buggy):
    seen = []

    class Wide(OneBug):
        def fix(self, agent, finding, bug):
            super().fix(agent, finding, bug)
            agent.call("edit", {"id": finding, "path": "tests/test_calc.py", "old": "[1, 3]", "new": "[3, 1]"})

        def hunter(self, agent):
            sides = agent.call("run", {"command": "cat tests/test_calc.py", "on": "all"})
            seen.append([side for side, answer in sides.items() if "[3, 1]" in answer["output"]])
            super().hunter(agent)

    review(buggy, Wide(), "--fix")
    assert seen[-1] == ["head"]


def test_an_edit_during_verification_keeps_what_a_verifier_saw(buggy):
    class Interrupted(OneBug):
        def verifier(self, agent):
            agent.rule({"accept": False, "reason": "too wide", "other_bug": LOW_CLAMP.check})
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        review(buggy, Interrupted(), "--fix")
    buggy.write({"calc.py": buggy.read("calc.py").replace("Small sums", "Sums")})
    findings = review(buggy, OneBug(), "--fix")["findings"]
    assert [finding["detail"] for finding in findings if finding["source"] == "verifier"] == [LOW_CLAMP.check]


def test_only_the_hunt_of_verified_fixes_is_narrowed_to_what_they_break(buggy):
    class Wide(Cast):
        bugs = (LOW_CLAMP,)

        def fix(self, agent, finding, bug):
            super().fix(agent, finding, bug)
            agent.call("edit", {"id": finding, "path": "tests/test_calc.py", "old": "[1, 3]", "new": "[3, 1]"})

        def hunter(self, agent):
            if "fixer" in self.roles():
                agent.report(EMPTY_MEAN, severity="S1", confidence="C1", title=f"a doubt of {agent.task}")
            super().hunter(agent)

    def narrowed(cast):
        return [agent.role for agent in cast.agents if "automatic fixes" in agent.prompt]

    cast = Wide()
    assert review(buggy, cast, "--fix")["branch"]["clean"]
    assert narrowed(cast) == ["hunter", "judge"]

    buggy.write({"calc.py": buggy.read("calc.py").replace("Small sums", "Sums")})
    after_an_edit = Wide()
    review(buggy, after_an_edit, "--fix")
    assert (after_an_edit.roles()[0], narrowed(after_an_edit)) == ("hunter", [])
