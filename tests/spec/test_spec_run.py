"""Whole runs, through the command line and the real sandbox."""

from collections import Counter

from spec.notes_api import AMBIGUITY, BYPASS, GUARD, KEEP, MODEL, SOURCE, SPEC, SUMMARY, Cast, item, next_wave
from support.cast import review

from bugbot.workspace import Workspace


def run(repo, cast, *flags):
    return review(repo, cast, "api.md", *flags, command="spec")


class Reporting(Cast):
    def attacker(self, agent):
        if agent.brief["angles"] == ["authorisation"]:
            self.bypass = agent.call("report", BYPASS)["id"]
        if agent.brief["angles"] == ["boundaries", "assumptions"]:
            self.ambiguity = agent.call("report", AMBIGUITY)["id"]
        super().attacker(agent)

    def judge(self, agent):
        rulings = {name: {"ruling": "merge", "into": self.bypass} for name in agent.findings}
        rulings |= {self.bypass: {"ruling": "keep"}, self.ambiguity: {"ruling": "keep"}}
        assert agent.call("finish", {"rulings": rulings}) == {"accepted": True}


def test_flaws_are_reported_shown_replayed_and_dismissed(modelled):
    repo, cast = modelled, Reporting()
    report = run(repo, cast)
    assert (report["verdict"], report["exit_code"]) == ("BUGS_FOUND", 1)
    assert [gate["name"] for gate in report["gates"] if not gate["holds"]] == ["findings"]
    assert Counter(task.role for task in repo.state.tasks.values()) == Counter(
        extractor=1, modeller=1, attacker=4, judge=2
    )
    assert report["files"] == [{"path": "api.md", "status": "reviewed"}]
    rows = {row["id"]: row for row in report["findings"]}
    assert {(row["line"], row["kind"], len(row["duplicates"])) for row in rows.values()} == {
        (11, "missing", 1),
        (5, "unclear", 0),
    }
    shown = repo.bugbot("show", cast.bypass).out
    for part in ("Spec: lines 11, 2", "Only the owner unlocks", "Only the owner may.", "BREAKS I1: bob unlocked n1"):
        assert part in shown
    replayed = repo.bugbot("replay", cast.ambiguity)
    assert replayed.code == 1
    assert "-> 201" in replayed.out and "-> 400 (refused by R1)" in replayed.out

    page = repo.bugbot("status", "--format", "html").out
    assert page.count('aria-label="Sequence of calls"') == 3 and 'aria-label="States of note"' in page
    assert "&lt;i&gt;always" in page and "<i>always" not in page and "<b>unlock" not in page

    assert "now NO_FINDINGS" in repo.bugbot("dismiss", *rows, "--reason", "accepted").out
    assert "beyond those dismissed" in repo.bugbot("status").out
    repo.write({"api.md": f"{SPEC}\n\n\n\nMore.\n"})
    assert repo.bugbot("replay", cast.bypass).code == 3
    assert [agent.role for agent in next_wave(repo)] == ["extractor"]
    assert {finding.status for finding in repo.state.causes} == {"dismissed"}
    assert "no proof to run" in repo.bugbot("replay", cast.bypass).err


def test_a_tight_design_gets_no_receipt_and_agents_see_only_the_spec(design):
    class Tight(Cast):
        model = MODEL | {"source": SOURCE.replace(GUARD["old"], GUARD["new"])}

    cast, before = Tight(), design.fingerprint()
    report = run(design, cast)
    assert (report["verdict"], report["summary"]) == ("NO_FINDINGS", "No flaw found in this model.")
    assert report["receipt"] is None and not (design.path / ".git/bugbot/receipts").exists()
    assert design.fingerprint() == before
    assert not any("the-private-list" in agent.prompt for agent in cast.agents)
    store = Workspace(design.run).store
    assert {path for task in design.state.tasks.values() for path in store.entries(task.tree)} == {"api.md"}
    design.write({"answers.txt": "edited"})
    assert run(design, again := Tight())["verdict"] == "NO_FINDINGS" and not again.agents


def test_what_was_not_attacked_or_modelled_is_never_a_pass(design):
    class Idle(Cast):
        model = MODEL | {"source": SOURCE.replace(GUARD["old"], GUARD["new"]), "waivers": {"R3": "unclear", "R1": "no"}}

        def extractor(self, agent):
            agent.call("finish", {"summary": SUMMARY | {"rules": [*SUMMARY["rules"], item("R3", "Sign in", 11)]}})

    report = run(design, Idle(), "--max-rounds", "1")
    assert (report["verdict"], report["exit_code"]) == ("INCOMPLETE", 3)
    assert [reason for gate in report["gates"] for reason in gate["reasons"]] == [
        "the model does not show R3 (line 11): unclear",
        "endpoints never called: create, lock, unlock",
        "unknowns never run under each reading: U1",
    ]
    (attacker,) = next_wave(design)
    assert "endpoints never called" in attacker.prompt
    assert "attack these with `try` first" in attacker.finish_hunt()["error"]


def test_the_search_finds_and_shrinks_a_flaw_that_one_judge_cannot_set_aside(modelled):
    class Split(Cast):
        def judge(self, agent):
            if sum(other.role == "judge" for other in self.agents) == 1:
                assert agent.rule({"ruling": "set-aside", "reason": "intended"})["accepted"]
            else:
                assert "give `title`" in agent.rule({"ruling": "keep"})["error"]
                assert agent.rule(KEEP)["accepted"]

    (row,) = run(modelled, Split())["findings"]
    assert (row["source"], row["status"], row["line"], row["title"]) == ("search", "open", 11, "Anyone can unlock")
    assert [part.partition(": ")[2] for part in row["input"].split(" → ")] == ["create", "lock", "unlock"]

    modelled.write({"api.md": SPEC + "More.\n"})
    next_wave(modelled)
    assert modelled.state.findings == {} and "Anyone can unlock" in modelled.state.work["earlier"][0]


def test_no_sandbox_or_no_agent_is_incomplete(design, user_config):
    result = design.bugbot("spec", "api.md", "--agent", "none")
    assert result.code == 3 and "no agent" in result.out
    user_config("sandbox: {backend: none}\n")
    report = run(design, cast := Cast())
    assert report["verdict"] == "INCOMPLETE" and not cast.agents
    assert "only in the sandbox" in report["gates"][0]["reasons"][0]


def test_an_extractor_can_say_that_there_is_no_api(design):
    assert "so it has an API" in next_wave(design)[0].call("finish", {"no_api": "a poem"})["error"]
    design.write({"api.md": "We should build an API one day.\n"})
    assert next_wave(design)[0].call("finish", {"no_api": "it is a wish."})["accepted"]
    result = design.bugbot("spec", "api.md", "--agent", "host")
    assert result.code == 2 and "api.md holds no API: it is a wish;" in result.err and not result.out
