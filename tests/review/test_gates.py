"""No sequence of tool calls, edits and crashes reaches ALL_CLEAN with a gate open."""

import json
from random import Random
from unittest import mock

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cast import EMPTY_MEAN, LOW_CLAMP, agent_on
from support.repos import BUGGY, HARMLESS

from bugbot.change.anchor import Anchor
from bugbot.change.files import ChangedFile
from bugbot.prepass.results import LintReport, SuiteReport
from bugbot.review.coverage import content_digest, rules_digest
from bugbot.review.plan import plan, prepass_key
from bugbot.review.verdict import verdict
from bugbot.settings.angles import load_angles
from bugbot.settings.config import Config
from bugbot.state import store
from bugbot.state.findings import Claim, Finding, Proof, Ruling
from bugbot.state.model import Fix, Prepass, Request, Review, Round, State, Subject, Sweep, Task

ANGLES = load_angles({})
OBJECTION = Review(accept=False, reason="", other_bug="clamp is off by one")


def clean_state():
    subject = Subject(branch="b", base_commit="c", base_label="main", base_tree="base", commit="d", tree="head")
    files = [ChangedFile(path="a.py", base="1", head="2")]
    state = State(
        id="r",
        request=Request(),
        config=Config(agent="command"),
        angles=ANGLES,
        subject=subject,
        head="head",
        files=files,
    )
    state.prepass = Prepass(key=prepass_key(state), sandbox="bubblewrap", lint=LintReport(), suite=SuiteReport())
    hunted, angles = {"a.py": ChangedFile(path="a.py", base="1", head="2")}, [angle.id for angle in ANGLES]
    rules, content = rules_digest(state), content_digest(state)
    state.sweeps = [
        Sweep(round=1, files=hunted, angles=angles, hunters=1, rules=rules, content=content, result="quiet")
    ]
    state.tasks, state.rounds = {"h": Task(id="h", role="hunter", round=1, sweep=0, status="done")}, [Round()]
    return state


def finding(name, outcome=None, keeps=(), **fields):
    proof = outcome and Proof(
        outcome=outcome, path="t", blob="b", evidence="e", base_tree="base", on_base="", on_head=""
    )
    values = {
        "source": "hunter",
        "round": 1,
        "file": "a.py",
        "line": 1,
        "title": "t",
        "severity": "S1",
        "claimed": "C1",
    }
    values |= {"tree": "head", "anchor": Anchor(function="", code="c", text=""), "claims": [Claim(task="h", round=1)]}
    return Finding(id=name, proof=proof, rulings=[Ruling(task="j", keep=keep) for keep in keeps], **values | fields)


def adding(*args, **fields):
    return lambda state: state.findings.update({args[0]: finding(*args, **fields)})


GAPS = {
    "no pre-pass": lambda s: setattr(s.prepass, "key", "other"),
    "toolchain": lambda s: s.prepass.problems.append("broken"),
    "linter": lambda s: s.prepass.lint.problems.append("broken"),
    "tests not run": lambda s: setattr(s.prepass, "suite", None),
    "zero tests": lambda s: setattr(s.prepass, "suite", SuiteReport(problems=["none ran"])),
    "failing test": adding("tests", source="tests", severity="S2", claimed="C3", claims=[]),
    "new file": lambda s: s.files.append(ChangedFile(path="b.py", head="3")),
    "too large": lambda s: s.files.append(ChangedFile(path="c.py", head="4", skipped="too large")),
    "edit": lambda s: setattr(s.files[0], "head", "5"),
    "other base": lambda s: setattr(s.files[0], "base", "6"),
    "an angle missing": lambda s: s.sweeps[0].angles.pop(),
    "quick hunt": lambda s: setattr(s.sweeps[0], "quick", True),
    "only an edit hunted": lambda s: s.sweeps[0].since.update({"a.py": "7"}),
    "new standard": lambda s: s.standards.update(style="text"),
    "noisy round": lambda s: setattr(s.sweeps[0], "result", "noisy"),
    "unfinished round": lambda s: setattr(s.sweeps[0], "result", "running"),
    "waiting task": lambda s: s.tasks.update(w=Task(id="w", role="judge", round=1)),
    "failed task": lambda s: s.tasks.update(f=Task(id="f", role="judge", round=1, status="failed")),
    "unjudged": adding("unjudged"),
    "proved": adding("proved", "regression", [True]),
    "one judge": adding("aside", "new", [False]),
    "split judges": adding("split", "new", [False, True]),
    "no prover yet": adding("refuted", "refuted", [True], severity="S3"),
    "high claim": adding("claim", None, [True], severity="S2", claimed="C2", prover_tried=True),
    "proof not replayed": adding("old", "regression", [True], gone=True, tree="earlier"),
    "unverified fix": lambda s: s.fixes.append(Fix(finding="", task="x", round=1, summary="", edits=[])),
    "objection": lambda s: s.fixes.append(
        Fix(finding="", task="x", round=1, summary="", edits=[], status="rejected", reviews={"v": OBJECTION})
    ),
    "fix not applied": lambda s: setattr(s.subject, "tree", "user's"),
    "back and forth": lambda s: s.history.extend("aba"),
}
HARMLESS_FACTS = {
    "minor claim": adding("minor", None, [True]),
    "two judges": adding("two", "regression", [False, False]),
    "fixed": adding("fixed", "regression", [True], gone=True),
    "dismissed": adding("dismissed", "regression", dismissed="accepted"),
    "pre-existing": adding("before", "pre-existing", [True]),
    "prose": lambda s: s.files.append(ChangedFile(path="a.md", head="8", skipped="prose")),
    "lenient": lambda s: setattr(s.config, "fail_on", "critical"),
    "at the cap": lambda s: setattr(s.config, "max_rounds", 1),
}
FACTS = st.sets(st.sampled_from(list(HARMLESS_FACTS)))


def state_with(facts, gaps=()):
    state = clean_state()
    for change in [*map(HARMLESS_FACTS.get, facts), *map(GAPS.get, gaps)]:
        change(state)
    return state


@given(FACTS)
def test_with_no_gap_it_is_clean_and_nothing_is_planned(facts):
    assert (verdict(state_with(facts)).name, plan(state_with(facts))) == ("ALL_CLEAN", [])


@pytest.mark.parametrize("gap", GAPS)
def test_each_gap_rules_out_clean(gap):
    result = verdict(state_with([], [gap]))
    assert (result.name in ("BUGS_FOUND", "INCOMPLETE"), result.exit_code in (1, 3)) == (True, True)


@given(FACTS, st.sets(st.sampled_from(list(GAPS)), min_size=1, max_size=4))
def test_gaps_never_cancel_out_and_the_state_file_keeps_them(facts, gaps):
    state = state_with(facts, sorted(gaps))
    saved = msgspec.json.encode(state)
    assert verdict(state).name in ("BUGS_FOUND", "INCOMPLETE")
    assert plan(state) == plan(state)
    assert msgspec.json.encode(state) == saved  # both are pure
    assert msgspec.json.decode(saved, type=State) == state


class Crash(BaseException):
    pass


class Walk:
    """Random conduct on a real repository, with its own ledger of what really happened."""

    def __init__(self, repo, seed):
        self.repo, self.random = repo, Random(seed)
        self.waiting, self.reviewed = [], None
        self.hunted = {}  # the angles of accepted hunts, by the content they saw
        self.proved = {}  # the bug by finding id
        self.judges = []  # those that set findings aside

    def crashing(self, action):
        """Die at one of the next few writes of the state file."""
        left, real = [self.random.choice([0, 1, 2, *[99] * 12])], store.write_atomically

        def write(*args):
            left[0] -= 1
            if left[0] < 0:
                raise Crash
            real(*args)

        try:
            with mock.patch.object(store, "write_atomically", write):
                action()
        except Crash:
            pass

    def review(self):
        self.reviewed = self.repo.read("calc.py")
        report = self.repo.bugbot("review", "--agent", "host", "--format", "json", "--max-rounds", "99").json
        self.waiting = [task["id"] for task in report["tasks"]]
        if report["verdict"] == "ALL_CLEAN":
            self.check_ledger()
            self.repo.write({"calc.py": self.random.choice([BUGGY, HARMLESS]) + f"\nEDIT = {self.random.random()}\n"})
            self.cleans += 1

    def check_ledger(self):
        assert not self.waiting
        assert len(self.hunted[self.reviewed]) == len(ANGLES)
        for bug in self.proved.values():
            assert bug.symptom not in self.reviewed or len(self.judges) >= 2

    def act(self):
        task = self.waiting.pop(self.random.randrange(len(self.waiting)))
        if "error" in self.repo.bugbot("tool", task, "brief").json:
            return
        agent, bug = agent_on(self.repo, task), self.random.choice([EMPTY_MEAN, LOW_CLAMP])
        ids = [*agent.findings, *self.proved, "nope"]
        if agent.role == "hunter" and self.random.random() < 0.35:
            name = agent.report(bug, title=f"claim {self.random.randrange(3)}")["id"]
            if self.random.random() < 0.3:
                agent.call("prove", {"id": name, "same_as": self.random.choice(ids)})
            elif agent.prove(name, bug).get("outcome") == "regression":
                self.proved[name] = bug
        if self.random.random() < 0.15:  # it ends too early
            assert self.repo.bugbot("tool", task, "finish", stdin=json.dumps({"angles": {}, "rulings": {}})).code == 2
        elif agent.role == "hunter":
            self.hunted.setdefault(agent.source(), set()).update(agent.brief["angles"])
            agent.finish_hunt()
        elif agent.role == "judge":
            ruling = self.random.choice(["keep", "merge", "set-aside"])
            self.judges += [task] * (ruling == "set-aside")
            agent.rule({"ruling": ruling, "into": self.random.choice(ids), "reason": "because"})
        else:
            agent.call("finish", {"summary": "no proof"})

    def run(self, steps):
        self.cleans = 0
        for _ in range(steps):
            if self.random.random() < 0.08:
                self.repo.write({"calc.py": HARMLESS})
            self.crashing(self.act if self.waiting and self.random.random() < 0.9 else self.review)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.heavy) for n in range(2, 20))])
def test_random_conduct(buggy, seed):
    walk = Walk(buggy, seed)
    while walk.run(25) or not walk.cleans:  # a walk that never got to a clean verdict has checked nothing
        assert len(buggy.state.tasks) < 200
