"""A small design, its summary and model, and scripted agents for them.

It has one flaw of each kind: a locked note can be unlocked by anyone, and a title's limit has no unit.
"""

import json

from support.cast import agent_on

SPEC = """# Notes API
Only its owner can unlock a note.

## POST /notes
Takes a title of at most 4 long. Answers 201.

## POST /notes/{id}/lock
The owner locks an open note.

## POST /notes/{id}/unlock
Opens a locked note. Needs a signed-in caller.

Example: creating "ab" answers 201 with that title.
"""


def item(name, text, line, **more):
    return {"id": name, "text": text, "lines": [line], **more}


def move(name, source, target, via, line):
    return {"id": name, "resource": "note", "source": source, "target": target, "via": [via], "lines": [line]}


SUMMARY = {
    "actors": [item("user", "Signs in", 11)],
    "resources": [item("note", "A note", 2, states=["open", "locked"])],
    "state": [item("notes", "Owner and status of each note", 2)],
    "endpoints": [
        item("create", "Makes a note", 4, route="POST /notes"),
        item("lock", "Locks it", 7, route="POST /notes/{id}/lock"),
        item("unlock", "Opens it", 10, route="POST /notes/:note/unlock"),
    ],
    "rules": [item("R1", "A title is short", 5), item("R2", "Only the owner locks", 8)],
    "invariants": [item("I1", "Only the owner unlocks", 2)],
    "transitions": [move("T1", "open", "locked", "lock", 8), move("T2", "locked", "open", "unlock", 11)],
    "unknowns": [item("U1", "What is counted?", 5, readings=["characters", "bytes"])],
    "examples": [item("X1", "Creating", 13, calls=[{"endpoint": "create", "status": 201, "returns": {"title": "ab"}}])],
}

SOURCE = """from bugbot_model import *

def start():
    return {"notes": {}}

def callers(s):
    return ["ann", "bob"]

def states(s):
    return {"note": {name: note["status"] for name, note in s["notes"].items()}}

@endpoint("create", title=["ab", "abcde"])
def create(s, by, title):
    require("R1", len(title.encode() if reading("U1") else title) <= 4, 400)
    name = f"n{len(s['notes']) + 1}"
    s["notes"][name] = {"owner": by, "status": "open"}
    return 201, {"id": name, "title": title}

@endpoint("lock", id=lambda s: s["notes"])
def lock(s, by, id):
    require("R2", s["notes"][id]["owner"] == by, 403)
    s["notes"][id]["status"] = "locked"
    return 200, None

@endpoint("unlock", id=lambda s: s["notes"])
def unlock(s, by, id):
    s["notes"][id]["status"] = "open"  # for anyone
    return 200, None

@invariant("I1")
def owner_unlocks(step):
    for name, note in step.before["notes"].items():
        if (note["status"], step.after["notes"][name]["status"]) == ("locked", "open"):
            assert step.by == note["owner"], f"{step.by} unlocked {name}"
"""
GUARD = {"old": '    s["notes"][id]["status"] = "open"  # for anyone', "new": ""}
GUARD["new"] = f'    if s["notes"][id]["owner"] != by:\n        refuse(403)\n{GUARD["old"]}'


def step(call, by, expect=None, save="", **args):
    return {"call": call, "by": by, "args": args, "save": save, "expect": expect}


CREATE = step("create", "ann", 201, "note", title="ab")
LOCK = step("lock", "ann", 200, id="$note.id")
UNLOCK = step("unlock", "ann", 200, id="$note.id")
THEFT = [CREATE, LOCK, step("unlock", "bob", id="$note.id")]
WIDE_TITLE = [step("create", "ann", title="ééé")]
MODEL = {
    "source": SOURCE,
    "cases": {
        "life": {"steps": [CREATE, LOCK, UNLOCK], "example": "X1"},
        "refusals": {"steps": [CREATE, step("create", "ann", 400, title="abcde"), step("lock", "bob", 403, id="n1")]},
    },
    "breakers": {"I1": {"steps": [CREATE, LOCK, UNLOCK], "sabotage": "step.by = 'bob'"}},
    "assumptions": {"signed-in": "Every caller is signed in <i>always</i>."},
}
WORDS = {"detail": "Nothing checks it.", "wording": "Only the owner may.", "severity": "S2", "angle": "authorisation"}
BYPASS = {"steps": THEFT, "invariant": "I1", "title": "Anyone can <b>unlock</b>", "lines": [11, 2], **WORDS}
AMBIGUITY = {"steps": WIDE_TITLE, "unknown": "U1", "title": "The limit has no unit", "lines": [5], **WORDS}
KEEP = {"ruling": "keep", "title": "Anyone can unlock", "detail": "No check.", "wording": "Owner only.", "lines": [11]}


class Cast:
    """Models the design faithfully, attacks without reporting, and keeps every finding."""

    model = MODEL

    def __init__(self):
        self.agents = []

    def act(self, agent):
        self.agents.append(agent)
        getattr(self, agent.role)(agent)

    def extractor(self, agent):
        assert agent.call("finish", {"summary": SUMMARY}) == {"accepted": True}

    def modeller(self, agent):
        assert agent.call("model", self.model)["problems"] == []
        assert agent.call("finish", {}) == {"accepted": True}

    def attacker(self, agent):
        if len(agent.brief["angles"]) > 2:
            agent.call("try", [{"steps": THEFT}, {"steps": WIDE_TITLE, "unknown": "U1"}])
        assert agent.finish_hunt() == {"accepted": True}

    def judge(self, agent):
        assert agent.rule(KEEP) == {"accepted": True}


def next_wave(repo):
    report = repo.bugbot("spec", "api.md", "--agent", "host", "--format", "json").json
    return [agent_on(repo, task["id"]) for task in report["tasks"]]


def finding(repo, name):
    rows = json.loads(repo.bugbot("status", "--format", "json").out)["findings"]
    return next(row for row in rows if row["id"] == name)
