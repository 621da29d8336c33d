"""Claims, proofs, votes and rulings."""

import pytest
from support.cast import EMPTY_MEAN, LOW_CLAMP, Cast, agent_on, review
from support.repos import BUGGY


def hunters(repo):
    tasks = repo.bugbot("review", "--agent", "host", "--format", "json").json["tasks"]
    return [agent_on(repo, task["id"]) for task in tasks]


def script(check):
    return f"import calc\nassert {check}\n"


class Claimer(Cast):
    """The first hunter makes one claim, and proves it with `source` if there is one."""

    source, claim = None, {}

    def hunter(self, agent):
        if len(self.agents) == 1:
            finding = agent.report(EMPTY_MEAN, **self.claim)["id"]
            if self.source:
                agent.prove(finding, EMPTY_MEAN, source=self.source)
        agent.finish_hunt()


def test_proof_outcomes(buggy):
    buggy.write({"calc.py": BUGGY + "\n\ndef double(x):\n    return x * x\n"})
    hunter = hunters(buggy)[0]
    cases = [
        ("regression", script("calc.mean([]) == 0"), None),
        ("new", script("calc.double(3) == 6"), script("calc.double(2) == 4")),
        ("pre-existing", script("calc.double(3) == 6"), None),
        ("pre-existing", script("calc.doubel(3) == 6"), script("calc.doubel(2) == 4")),  # a typo proves nothing
        ("pre-existing", script("calc.spread([]) == 0"), script("calc.spread([1]) == 0")),  # nothing new in the control
        ("refuted", script("calc.mean([2]) == 2"), None),
        ("error", "def test_broken(:\n", None),
        ("error", "assert False\n", None),  # runs none of the change
    ]
    ids = [hunter.report(EMPTY_MEAN, title=f"claim {number}")["id"] for number in range(len(cases))]
    items = [
        {"id": i, "filename": "test_it.py", "source": c[1], "control": c[2]} for i, c in zip(ids, cases, strict=True)
    ]
    assert [answer["outcome"] for answer in hunter.call("prove", items)] == [case[0] for case in cases]
    # What proves is frozen, and a worse attempt does not replace what reproduces.
    assert hunter.prove(ids[0], EMPTY_MEAN, source=script("True"))["outcome"] == "regression"
    hunter.prove(ids[2], EMPTY_MEAN, source=script("True"))
    assert buggy.state.findings[ids[2]].outcome == "pre-existing"


def test_a_vote_counts_only_if_it_was_made_unseen(buggy):
    first, second, third = hunters(buggy)
    cause = first.report(EMPTY_MEAN, confidence="C1")["id"]
    answer = second.report(EMPTY_MEAN, title="empty input crashes", confidence="C1")
    assert [near["id"] for near in answer["nearby"]] == [cause]
    second.call("prove", {"id": answer["id"], "same_as": cause})
    assert (buggy.state.findings[cause].votes, buggy.state.findings[cause].confidence) == (2, "C2")
    third.report(EMPTY_MEAN, title="something else in mean", line=4)  # which shows it the first claim
    third.call("prove", {"id": third.report(EMPTY_MEAN, title="me too")["id"], "same_as": cause})
    assert buggy.state.findings[cause].votes == 2
    assert first.report(LOW_CLAMP)["nearby"] == []


@pytest.mark.parametrize("place", [{"line": 999}, {"line": -1}, {"file": "../../etc/passwd"}, {"file": "/etc/passwd"}])
def test_a_claim_with_no_valid_place_is_kept_at_c1(buggy, place):
    answer = hunters(buggy)[0].report(EMPTY_MEAN, **place)
    assert "warning" in answer
    assert buggy.state.findings[answer["id"]].confidence == "C1"
    assert "root:" not in buggy.bugbot("show", answer["id"]).out


def test_bad_calls_are_refused_with_the_cause(buggy):
    hunter = hunters(buggy)[0]
    for name, stdin, cause in [
        ("report", "", "file"),
        ("report", "{not json", "JSON"),
        ("report", "[" * 100_000, "JSON"),
        ("report", "[]", "between 1"),
        ("report", '"\\ud800"', "surrogate"),
        ("repor", "{}", "did you mean report"),
        ("edit", "{}", "a hunter has no tool"),
        ("run", '{"command": "true", "files": {"../x": ""}}', "inside the repository"),
        ("prove", '{"id": "nope", "same_as": "x"}', "not a finding of this task"),
        ("finish", '{"angles": {}}', hunter.brief["angles"][0]),
        ("finish", "null", "Expected `object`"),
    ]:
        result = buggy.bugbot("tool", hunter.task, name, stdin=stdin)
        assert (result.code, cause in result.json["error"]) == (2, True), (name, stdin[:20], result.out)
    assert buggy.bugbot("tool", "hunter-1-../..", "brief").code == 2
    assert (buggy.state.findings, buggy.state.tasks[hunter.task].status) == ({}, "waiting")
    assert hunter.finish_hunt() == hunter.finish_hunt() == {"accepted": True}


def test_an_unproved_serious_claim_gets_one_prover_and_still_blocks(buggy):
    cast = Claimer()
    report = review(buggy, cast)
    assert cast.roles() == [*["hunter"] * 3, "prover", "judge"]
    assert (report["verdict"], report["findings"][0]["priority"]) == ("BUGS_FOUND", "HIGH")


def test_a_refuted_claim_is_dropped_once_a_prover_has_failed_too(buggy):
    cast = Claimer()
    cast.source = script("calc.mean([2]) == 2")
    report = review(buggy, cast)
    assert (report["verdict"], report["findings"][0]["status"], cast.roles()[3:]) == (
        "ALL_CLEAN",
        "refuted",
        ["prover"],
    )


def test_a_prover_can_rescue_a_badly_tested_claim(buggy):
    class Rescuer(Claimer):
        source = script("calc.mean([2]) == 2")

        def prover(self, agent):
            agent.prove(agent.findings[0], EMPTY_MEAN)
            super().prover(agent)

    assert review(buggy, Rescuer())["findings"][0]["outcome"] == "regression"


@pytest.mark.parametrize(("second", "verdict"), [("set-aside", "ALL_CLEAN"), ("keep", "BUGS_FOUND")])
def test_setting_a_proved_finding_aside_takes_two_judges(buggy, second, verdict):
    class Lenient(Claimer):
        source = EMPTY_MEAN.proof

        def judge(self, agent):
            assert "reason" in agent.rule({"ruling": "set-aside"})["error"]
            assert "as the commit says" not in agent.prompt
            ruling = second if self.roles().count("judge") == 2 else "set-aside"
            agent.rule({"ruling": ruling, "reason": "as the commit says"})

    cast = Lenient()
    assert (review(buggy, cast)["verdict"], cast.roles().count("judge")) == (verdict, 2)
    assert ("1 proved but set aside" in buggy.bugbot("status").out) == (verdict == "ALL_CLEAN")


@pytest.mark.parametrize(
    ("flag", "verdict"), [("distinct", "ALL_CLEAN"), ("blamed", "BUGS_FOUND"), ("broken_proof", "BUGS_FOUND")]
)
def test_what_fails_on_base_too_blocks_only_if_a_judge_says_why(buggy, flag, verdict):
    class Old(Claimer):
        source = script("calc.spread([]) == 0")

        def judge(self, agent):
            agent.rule({"ruling": "keep", flag: True})

    assert review(buggy, Old())["verdict"] == verdict


def test_merging_into_a_weak_claim_keeps_the_proof(buggy):
    class Merger(Claimer):
        source = EMPTY_MEAN.proof

        def hunter(self, agent):
            if len(self.agents) == 2:
                self.weak = agent.report(EMPTY_MEAN, title="odd", severity="S1", confidence="C1")["id"]
            super().hunter(agent)

        def judge(self, agent):
            rulings = {name: {"ruling": "merge", "into": self.weak} for name in agent.findings}
            agent.call("finish", {"rulings": rulings | {self.weak: {"ruling": "keep"}}})

    report = review(buggy, Merger())
    assert [(f["title"], f["outcome"], f["priority"]) for f in report["findings"]] == [
        ("odd", "regression", "CRITICAL")
    ]


def test_a_wrongly_merged_bug_comes_back_when_its_cause_is_fixed(buggy):
    class Lumper(Cast):
        def news(self, agent):
            return super().news(agent) if len(self.agents) == 1 else []

        def judge(self, agent):
            first, *rest = agent.findings
            rulings = {name: {"ruling": "merge", "into": first} for name in rest}
            agent.call("finish", {"rulings": rulings | {first: {"ruling": "keep"}}})

    assert len(review(buggy, Lumper())["findings"]) == 1
    buggy.write({"calc.py": BUGGY.replace(EMPTY_MEAN.old, EMPTY_MEAN.new)})
    cast = Lumper()
    cast.news = lambda agent: []
    report = review(buggy, cast)
    assert (report["verdict"], report["findings"][0]["title"]) == ("BUGS_FOUND", LOW_CLAMP.title)


def test_a_claim_cannot_vanish_into_a_linters_hint(buggy):
    buggy.write({"calc.py": BUGGY.replace("def mean(values):\n", "def mean(values):\n    unused = 1\n")})
    hunter = hunters(buggy)[0]
    (lead,) = buggy.state.findings
    answer = hunter.report(EMPTY_MEAN, line=6)
    assert answer["nearby"] == []
    assert "linter's hint" in hunter.call("prove", {"id": answer["id"], "same_as": lead})["error"]


def test_a_serious_duplicate_sends_a_minor_finding_back_to_the_judge(buggy):
    class Minor(Claimer):
        claim = {"severity": "S1"}

    class Serious(Cast):
        def hunter(self, agent):
            answer = agent.report(EMPTY_MEAN, title="worse than it looked", severity="S3")
            agent.call("prove", {"id": answer["id"], "same_as": answer["nearby"][0]["id"]})
            agent.finish_hunt()

    assert review(buggy, Minor())["verdict"] == "ALL_CLEAN"
    buggy.write({"other.py": "VALUE = 1\n"})
    assert review(buggy, Serious(), "--max-rounds", "1")["verdict"] == "BUGS_FOUND"
    assert buggy.bugbot("verify").code == 3
