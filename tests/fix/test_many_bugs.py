"""`review --fix` on a change with more bugs than one fixer takes."""

from itertools import groupby
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cast import Bug, Cast, review
from support.repos import GOOD

from bugbot.review.dealing import neighbourhoods

COUNT = 20


def constant(n, value):
    return f"\n\ndef n{n}():\n    return {value}\n"


def zeroed(n):
    old, new = constant(n, 0), constant(n, f"+{n}")
    return Bug(f"n{n}", f"n{n}", old.lstrip(), f"n{n}() gives zero", f"calc.n{n}() == {n}", old, new)


class Crowded(Cast):
    """One hunter of each round finds the bugs that are not known yet."""

    bugs = tuple(map(zeroed, range(1, COUNT)))

    def news(self, agent):
        return super().news(agent) if self.roles()[-2:-1] != ["hunter"] else []

    def waves(self):
        return [(role, len(list(agents))) for role, agents in groupby(self.roles())]


@pytest.fixture
def crowded(harmless):
    harmless.commit({"calc.py": GOOD + "".join(constant(n, n) for n in range(COUNT))})
    harmless.git("branch", "-f", "main")
    harmless.write({"calc.py": GOOD + "".join(constant(n, 0) for n in range(COUNT))})
    return harmless


def test_it_is_hunted_until_quiet_then_fixed_and_a_rejected_fix_joins_the_next_wave(crowded):
    class OneRejected(Crowded):
        def verifier(self, agent):
            first_wave = self.roles().count("fixer") == 2
            rulings = {name: {"accept": not (first_wave and "n7()" in agent.title_of(name))} for name in agent.findings}
            agent.call("finish", {"rulings": rulings})

    cast = OneRejected()
    report = review(crowded, cast, "--fix")
    assert cast.waves() == [
        *[("hunter", 3), ("judge", 1), ("hunter", 4)],
        *[("fixer", 2), ("verifier", 2), ("hunter", 2)],
        *[("fixer", 1), ("verifier", 2), ("hunter", 1)],
    ]
    assert (report["branch"]["fixes"], report["branch"]["clean"]) == (19, True)
    second_try = [agent for agent in cast.agents if agent.role == "fixer"][-1].prompt.partition("# Your task")[2]
    earlier_fixes, _, findings = second_try.partition("## Your findings")
    assert ("return +8" in earlier_fixes, "it replaced:" in findings) == (True, True)


def test_half_of_the_rounds_are_kept_for_hunting_the_fixes(crowded):
    cast = Crowded()
    assert review(crowded, cast, "--fix", "--max-rounds", "2")["branch"]["clean"]
    assert [role for role, _ in cast.waves()] == ["hunter", "judge", "fixer", "verifier", "hunter"]


def test_a_fixer_is_told_at_once_of_a_collision_and_a_finding_left_twice_gets_its_own_fixer(crowded):
    answers = []

    class Colliding(Crowded):
        def fixer(self, agent):
            if len(answers) < 2:
                edit = {"id": agent.findings[0], "path": "calc.py", "old": "Small sums", "new": "Sums"}
                answers.append(agent.call("edit", edit))
            super().fixer(agent)

        def fix(self, agent, finding, bug):
            if bug.name not in ("n3", "n4") or len(agent.findings) == 1:
                super().fix(agent, finding, bug)

    cast = Colliding()
    assert review(crowded, cast, "--fix")["branch"]["clean"]
    assert answers[0] == {"applied": True}
    assert "another fixer is replacing 'Small sums' with 'Sums'" in answers[1]["error"]
    assert [len(agent.findings) for agent in cast.agents if agent.role == "fixer"][2:] == [2, 1, 1]


def places(*pairs):
    return [SimpleNamespace(file=file, line=line) for file, line in pairs]


def test_close_findings_go_to_one_fixer():
    findings = places(("a", 1), ("a", 500), ("a", 502), ("a", 503), ("b", 1))
    assert neighbourhoods(findings, 4) == [findings[:4], findings[4:]]
    assert neighbourhoods(findings[:4], 3) == [findings[:1], findings[1:4]]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 99))), st.integers(1, 6))
def test_shares_hold_every_finding_once_and_are_as_few_as_can_be(pairs, most):
    findings = places(*sorted(pairs))
    shares = neighbourhoods(findings, most)
    assert [finding for share in shares for finding in share] == findings
    assert len(shares) == -(-len(findings) // most)
    assert all(0 < len(share) <= most for share in shares)
