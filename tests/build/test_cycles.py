"""Whole builds, with scripted agents, real repositories and the real sandbox."""

import os
import pty
import subprocess
import time

import pytest
from crew import COMMAND, CONTROL, GOAL, NAIVE, PROOF, SOUND, TITLE, Crew, asserting, build
from support.cast import agent_on
from support.repos import BUGBOT

PLANNED = ["planner", "challenger", "builder", "hunter", "assessor"]


def test_a_bug_comes_back_as_a_test_and_the_branch_ends_clean(empty):
    class Checked(Crew):
        def builder(self, agent):
            if "this test fails" in agent.prompt:
                assert list(agent.call("finish", {"title": "x", "summary": "x"})["failing_proofs"])
                assert "frozen" in agent.call("edit", {"path": "tests/test_empty.py", "new": ""})["error"]
            self.write(agent)
            self.finish(agent, title="Write mean", summary="Done.")

    crew = Checked(NAIVE, SOUND)
    report = build(empty, crew)
    assert (report["verdict"], report["exit_code"], report["branch"]["clean"]) == ("ALL_CLEAN", 0, True)
    assert crew.roles() == [*PLANNED, "judge", "builder", "hunter", "assessor"]
    assert [(f["outcome"], f["status"], f["blocking"]) for f in report["findings"]] == [("new", "fixed", False)]
    assert report["remarks"]["Cycles"] == [
        "1: 2 lines edited, 1 finding open (1 new), 0 tests failing, 2 of 2 criteria hold",
        "2: 2 lines edited, 0 findings open (0 new), 0 tests failing, 2 of 2 criteria hold",
    ]
    mending = crew.prompts("builder")[1]
    assert "assert calc.mean([]) == 0" in mending and "hunter's prose" not in mending
    assert all(GOAL in agent.prompt for agent in crew.agents)
    assert not any(TITLE in prompt for prompt in crew.prompts("assessor"))
    assert not any("I ran it" in prompt for prompt in crew.prompts("hunter"))

    branch = report["branch"]["name"]
    assert empty.git("show", f"{branch}:tests/test_empty.py") == PROOF.strip()
    assert (empty.git("branch", "--format=%(refname:short)"), os.listdir(empty.path)) == (branch, [".git"])
    assert "ALL_CLEAN" in empty.bugbot("apply").out
    assert empty.read("calc.py") == SOUND
    empty.write({"calc.py": NAIVE})
    assert empty.bugbot("status").code == 3


def test_a_blocked_plan_is_planned_again_with_no_code_written(empty):
    class Strict(Crew):
        def challenger(self, agent):
            assert "no tool" in agent.call("edit", {"path": "calc.py", "new": SOUND})["error"]
            assert not agent.call("finish", {"ruling": "blocked"})["accepted"]
            self.finish(agent, ruling="blocked", objections="It <b>ignores</b> [].", criteria=["mean([]) is 0."])

    strict = Strict()
    report = build(empty, strict)
    assert strict.roles() == ["planner", "challenger"] * 3
    assert "It <b>ignores</b> []." in strict.prompts("planner")[1]
    assert (report["verdict"], report["branch"], report["files"]) == ("INCOMPLETE", None, [])
    assert "blocked 3 plans" in report["remarks"]["Stalled"][0]
    assert "It &lt;b&gt;ignores" in empty.bugbot("status", "--format", "html").out

    crew = Crew()
    assert build(empty, crew, "--keep-going")["verdict"] == "ALL_CLEAN"
    assert crew.roles() == PLANNED
    assert "mean([]) is 0." in crew.prompts("assessor")[0]


def test_criteria_only_grow_and_their_commands_run_in_every_later_cycle(empty, tmp_path):
    class Demanding(Crew):
        def challenger(self, agent):
            self.finish(agent, ruling="accepted", criteria=["From the challenger."])

        def hunter(self, agent):
            agent.finish_hunt()

        def assessor(self, agent):
            rulings = self.approvals(agent)
            if "### c7" in agent.prompt:
                assert "has just passed" in agent.prompt
                swapped = rulings | {"c7": rulings["c7"] | {"command": "true"}}
                assert "frozen" in agent.call("finish", {"rulings": swapped})["error"]
                return self.finish(agent, rulings=rulings)
            new = {"text": "mean([]) is 0.", "ruling": "needs-changes", "evidence": "It raises."}
            failing = {"command": asserting("calc.mean([]) == 0")}
            for wrong, why in [(failing | {"ruling": "approved"}, "command fails"), ({"command": "true"}, "exits 0")]:
                assert why in agent.call("finish", {"rulings": rulings, "criteria": [new | wrong]})["error"]
            return self.finish(agent, rulings=rulings, criteria=[new | failing])

    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/names.md").write_text("Names are short.")
    crew = Demanding(NAIVE, SOUND)
    wishes = ["--eval", f"It is quick; run: {asserting('calc.mean([2]) == 2')}", "--standards", str(tmp_path / "rules")]
    report = build(empty, crew, *wishes, "--max-cycles", "1")
    assert (report["verdict"], "--max-cycles 3" in report["remarks"]["Cap"][0]) == ("INCOMPLETE", True)

    report = build(empty, crew)  # without the wishes, which stay all the same
    assert (report["verdict"], crew.roles()) == ("ALL_CLEAN", [*PLANNED, "builder", "hunter", "assessor"])
    criteria = report["work"]["criteria"]
    assert [c["source"] for c in criteria] == ["goal", "standard", "standard", "eval", "eval", "challenger", "assessor"]
    assert [c["id"] for c in criteria if c["run"] and c["run"]["tree"] == empty.state.head] == ["c5", "c7"]
    assert "ZeroDivisionError" in crew.prompts("builder")[1]
    last_hunt = crew.prompts("hunter")[1]
    assert "Names are short." in last_hunt and "mean([]) is 0." not in last_hunt


def test_a_back_and_forth_stalls_and_a_new_direction_goes_on(empty):
    one, two = (f"def mean(values):\n    return {number}\n" for number in (1, 2))
    wishes = [f"--eval=run: {asserting(check)}" for check in ("calc.mean([1]) == 1", "calc.mean([2]) == 2")]
    report = build(empty, Crew(one, two, one), *wishes)
    assert (report["verdict"], report["exit_code"], len(report["remarks"]["Cycles"])) == ("INCOMPLETE", 3, 3)
    assert report["remarks"]["Stalled"] == ["the builder brought back an earlier version of the code"]

    crew = Crew()
    assert (build(empty, crew)["verdict"], crew.roles()) == ("INCOMPLETE", [])
    assert build(empty, crew, "--redirect", "Really divide.")["verdict"] == "ALL_CLEAN"
    assert crew.roles() == PLANNED
    assert all("Really divide." in agent.prompt for agent in crew.agents)


def test_on_a_terminal_a_stall_asks(empty):
    class Stubborn(Crew):
        def challenger(self, agent):
            self.finish(agent, ruling="blocked", objections="No.")

    def answer(typed):
        ours, theirs = pty.openpty()
        os.write(ours, typed)
        command = [*BUGBOT, "build", "--agent", "host"]
        done = subprocess.run(command, cwd=empty.path, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60)
        os.close(theirs)
        assert (done.returncode, b"continue, redirect, abort" in os.read(ours, 10_000)) == (3, True)
        os.close(ours)
        return [task.role for task in empty.state.tasks_with("waiting")], empty.state.work["directions"]

    build(empty, Stubborn())
    assert answer(b"abort\n") == ([], [])
    stalled = empty.run.file.read_bytes()
    assert answer(b"continue\n") == (["planner"], [])
    empty.run.file.write_bytes(stalled)
    assert answer(b"redirect\nUse fsum.\n") == (["planner"], ["Use fsum."])


def test_the_scope_lock_refuses_and_logs(empty, user_config):
    empty.commit({".bugbot/config.yaml": "scope: {deny: [billing/]}", "billing/rates.py": "RATE = 1\n"})
    before = empty.fingerprint()

    class Straying(Crew):
        def builder(self, agent):
            edits = [{"path": path, "new": "x"} for path in ("billing/new.py", ".github/ci.yml", "../x", "vendor/a.py")]
            answers = agent.call("edit", [*edits, {"path": "billing/rates.py", "delete": True}])
            assert [answer.get("refused") for answer in answers] == [True] * 5
            assert agent.call("edit", {"path": "late.py", "new": "A = 1\n"})["applied"]
            user_config("{hunters: 1, scope: {deny: [late.py]}}")
            empty.bugbot("build", "--agent", "host")
            assert "undone" in agent.call("finish", {"title": "x", "summary": "x"})["error"]
            super().builder(agent)

    report = build(empty, Straying())
    assert (report["verdict"], empty.fingerprint()) == ("ALL_CLEAN", before)
    assert empty.git("diff", "--name-only", "main", report["branch"]["name"]) == "calc.py"
    assert "refused 6 edits" in report["notes"][0]


def test_a_killed_build_goes_on_with_the_builders_edits(empty, tmp_path):
    sign = tmp_path / "edited"
    words = ["build", GOAL, "--agent-command", f"{COMMAND} {sign}", "--format", "json"]
    with subprocess.Popen([*BUGBOT, *words], cwd=empty.path, stderr=subprocess.DEVNULL) as runner:
        deadline = time.monotonic() + 120
        while not sign.exists() and runner.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        runner.kill()
    assert (sign.exists(), empty.bugbot("status").code) == (True, 3)
    report = empty.spawn(*words).json
    assert report["verdict"] == "ALL_CLEAN"
    assert report["usage"]["roles"] == dict.fromkeys(PLANNED, 1) | {"builder": 2}
    assert empty.git("show", f"{report['branch']['name']}:calc.py") == SOUND.strip()


@pytest.mark.parametrize(
    ("filename", "source"),
    [("empty.py", PROOF), ("empty.sh", f"test -f calc.py || exit 127\n{asserting('calc.mean([]) == 0')}\n")],
    ids=["fails on base", "cannot start on base"],
)
def test_a_bug_in_new_code_blocks_even_without_a_control(empty, filename, source):
    class Careless(Crew):
        def prove(self, agent):
            proof = {"id": self.report(agent, "S1"), "filename": filename, "source": source}
            assert agent.call("prove", proof)["outcome"] in ("pre-existing", "error")

    report = build(empty, Careless(NAIVE), "--max-cycles", "1")
    assert (report["verdict"], [finding["blocking"] for finding in report["findings"]]) == ("INCOMPLETE", [True])


def test_the_builders_tests_are_no_evidence(empty):
    class Trusting(Crew):
        def write(self, agent):
            super().write(agent)
            agent.call("edit", {"path": "tests/test_calc.py", "new": CONTROL})

        def assessor(self, agent):
            rulings = self.approvals(agent)
            rulings["c1"]["command"] = "python3 tests/test_calc.py"
            assert agent.call("run", {"command": rulings["c1"]["command"]})["exit_code"] == 0
            assert "command fails" in agent.call("finish", {"rulings": rulings})["error"]
            rulings["c1"] = {"ruling": "blocked", "evidence": "Which mean is meant?"}
            self.finish(agent, rulings=rulings)

    report = build(empty, Trusting())
    assert (report["verdict"], report["remarks"]["Stalled"]) == ("INCOMPLETE", ["only you can unblock c1"])
    assert "Which mean is meant?" in report["gates"][0]["reasons"][0]


def test_an_edit_by_the_user_replaces_the_builder_and_goals_keep_their_own_branches(empty):
    crew = Crew()

    def next_agent():
        [task] = empty.bugbot("build", GOAL, "--agent", "host", "--format", "json").json["tasks"]
        return agent_on(empty, task["id"])

    crew.act(next_agent())
    crew.act(next_agent())
    outdated = next_agent()
    empty.commit({"notes.md": "Mine.\n"})
    crew.act(next_agent())
    assert "cancelled" in outdated.call("edit", {"path": "calc.py", "new": NAIVE})["error"]
    first = build(empty, crew)["branch"]["name"]
    assert empty.git("ls-tree", "--name-only", first).split() == ["calc.py", "notes.md"]
    for _ in range(3):
        [task] = empty.bugbot("build", "Another goal.", "--agent", "host", "--format", "json").json["tasks"]
        Crew(NAIVE).act(agent_on(empty, task["id"]))
    second = empty.bugbot("build", "--agent", "host", "--format", "json").json["branch"]["name"]
    assert [empty.git("show", f"{name}:calc.py") + "\n" for name in (first, second)] == [SOUND, NAIVE]
