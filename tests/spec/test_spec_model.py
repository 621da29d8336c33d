"""Holding a model to the spec, and changing it."""

import pytest
from spec.notes_api import (
    AMBIGUITY,
    BYPASS,
    CREATE,
    GUARD,
    LOCK,
    MODEL,
    SOURCE,
    SUMMARY,
    THEFT,
    UNLOCK,
    Cast,
    finding,
    item,
    next_wave,
    step,
)
from support.cast import review

from bugbot.spec.execution import SearchOrder, execute
from bugbot.spec.records import load_model
from bugbot.workspace import Workspace

BACKED = {"lines": [2], "quote": "Only its owner can unlock"}


def test_a_summary_must_cite_real_lines_and_cover_every_route(design):
    (agent,) = next_wave(design)
    faulty = SUMMARY | {
        "endpoints": SUMMARY["endpoints"][:2],
        "rules": [item("I1", "Twice", 99), item("R", "Blank", 3)],
    }
    error = agent.call("finish", {"summary": faulty})["error"]
    for part in ("no line 99", "only blank lines", "the id I1 is taken", "'POST /notes/{id}/unlock'"):
        assert part in error
    assert "lines" in agent.call("finish", {"summary": SUMMARY | {"rules": [{"id": "R1", "text": "x"}]}})["error"]


def test_a_model_is_checked_by_running_it_not_by_its_names(design):
    Cast().act(*next_wave(design))
    (agent,) = next_wave(design)
    faults = [
        ('require("R2", s["notes"][id]["owner"] == by, 403)', '"R2"; by == "ann" or refuse(403)', "R2: no passing"),
        ('assert step.by == note["owner"]', "assert True", "I1: its check does not notice"),
        ('assert step.by == note["owner"]', "assert False", "even without the sabotage"),
        ('"title": title}', '"title": "other"}', "X1: its case lacks"),
        ('reading("U1")', "False", "U1: no passing case reaches"),
        ('note["status"] for name', '"open" for name', "T1: in no passing case"),
        ("<= 4, 400", "<= 5, 400", "should give 400 and gives 201"),
        ('"title": title}', '"title": title, "n": __import__("os").urandom(8).hex()}', "two runs of it differ"),
        ('title=["ab", "abcde"]', "title=[None]", "create: the model raised TypeError at line 14"),
        ("def start():", "def start(:", "does not load"),
    ]
    for old, new, problem in faults:
        assert old in SOURCE
        assert problem in "\n".join(agent.call("model", MODEL | {"source": SOURCE.replace(old, new)})["problems"])
    assert not agent.call("finish", {})["accepted"]
    assert agent.call("model", {"edits": [{"old": "start(:", "new": "start():"}]})["problems"] == []


def test_a_model_cannot_read_the_repository(modelled):
    agent = next_wave(modelled)[0]
    peek = f"@event('peek')\ndef peek(s, by):\n    return 200, open({str(modelled.path / 'answers.txt')!r}).read()\n"
    assert agent.call("amend", {"kind": "clarification", "reason": "look", "append": peek})["change"] == 1
    (line,) = agent.call("try", {"steps": [{"call": "peek"}]})["trace"]
    assert "FileNotFoundError" in line or "PermissionError" in line


def test_a_report_must_show_its_flaw_and_is_shortened(modelled):
    agent = next_wave(modelled)[0]
    assert "do not break I1" in agent.call("report", BYPASS | {"steps": [CREATE, LOCK, UNLOCK]})["error"]
    assert "do not end differently" in agent.call("report", AMBIGUITY | {"steps": [CREATE]})["error"]
    assert "no invariant 'I9'" in agent.call("report", BYPASS | {"invariant": "I9"})["error"]
    assert "no line 99" in agent.call("report", BYPASS | {"lines": [99]})["error"]
    padded = [step("create", "bob", title="x"), CREATE, LOCK, UNLOCK, *THEFT[1:], LOCK]
    answer = agent.call("report", BYPASS | {"steps": padded})
    assert finding(modelled, answer["id"])["input"] == "ann: create → ann: lock → bob: unlock"


def test_a_reading_that_an_example_rules_out_is_not_fair(modelled):
    agent = next_wave(modelled)[0]
    edit = {"old": '"title": title}', "new": '"title": title.upper() if reading("shout") else title}'}
    unknown = item("shout", "Is the title kept?", 5, readings=["kept", "in capitals"])
    assert agent.call("amend", {"kind": "clarification", "reason": "open", "edits": [edit], "unknowns": [unknown]})[
        "change"
    ]
    assert "an example in the spec fails" in agent.call("report", AMBIGUITY | {"unknown": "shout"})["error"]


def test_a_change_must_keep_the_model_true_and_quote_the_spec(modelled):
    agent = next_wave(modelled)[0]
    change = {"kind": "bug-fix", "reason": "mend"}
    assert "should give 400" in agent.call("amend", change | {"edits": [{"old": "<= 4", "new": "<= 9"}]})["error"]
    assert "copied exactly" in agent.call("amend", change | BACKED | {"lines": [5], "edits": [GUARD]})["error"]
    assert "the id I1 is taken" in agent.call("amend", change | {"invariants": [item("I1", "Weaker", 2)]})["error"]
    assert agent.call("current", {}) == {"source": SOURCE, "changes": [], "cases": {}}


@pytest.mark.parametrize(
    ("backing", "ruling", "kind", "verdict"),
    [
        ({}, "set-aside", "suspicious-adaptation", "BUGS_FOUND"),
        (BACKED, "keep", "suspicious-adaptation", "BUGS_FOUND"),
        (BACKED, "set-aside", "bug-fix", "NO_FINDINGS"),
    ],
)
def test_a_vanished_attack_closes_only_with_a_line_that_judges_accept(modelled, backing, ruling, kind, verdict):
    class Judging(Cast):
        def judge(self, agent):
            assert "made " + name + " vanish" in agent.prompt
            words = {"title": "Unlock", "detail": "No check.", "wording": "Owner only.", "reason": "line 2"}
            assert agent.rule({"ruling": ruling, **words})["accepted"]

    (name,) = modelled.state.findings
    answer = next_wave(modelled)[0].call("amend", {"kind": "bug-fix", "reason": "guard", "edits": [GUARD], **backing})
    assert (answer["replayed"], answer["vanished"]) == (1, [name])
    report = review(modelled, Judging(), "api.md", command="spec")
    assert (report["verdict"], report["work"]["changes"][0]["kind"]) == (verdict, kind)
    assert report["work"]["searched"]["model"] == report["work"]["model"]
    assert modelled.bugbot("replay", name).code == report["exit_code"]
    page = modelled.bugbot("status", "--format", "html").out
    assert ("Its author called it a bug fix" in page) == (kind != "bug-fix")


def test_a_transition_that_the_spec_does_not_list_is_a_flaw_and_is_drawn(modelled):
    agent = next_wave(modelled)[0]
    rot = "@event('rot')\ndef rot(s, by):\n    for note in s['notes'].values():\n        note['status'] = 'lost'\n"
    agent.call("amend", {"kind": "clarification", "reason": "decay", "append": f"{rot}    return 200, None\n"})
    answer = agent.call("report", BYPASS | {"invariant": "transitions", "steps": [CREATE, {"call": "rot"}]})
    assert "note went from open to lost" in answer["shortest"][-1]
    assert "<title>open → lost: rot</title>" in modelled.bugbot("status", "--format", "html").out


def test_a_search_that_is_cut_short_keeps_what_it_found(modelled):
    workspace = Workspace(modelled.run)
    model = load_model(workspace, modelled.state.work["model"])
    model.source += "\nimport bugbot_model.search\nbugbot_model.search.SHRINK_SECONDS = 0\n"
    result = execute(workspace, model, search=SearchOrder(seed=0, sequences=10**6, seconds=1)).search
    assert result.out_of_time
    assert [[step.call for step in found.demonstration.steps][-2:] for found in result.found] == [["lock", "unlock"]]
