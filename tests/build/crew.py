"""Scripted agents that build `mean`. Run as a program, it is the agent of one task."""

import os
import re
import shlex
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

from support.cast import Agent, Cast, call_from_shell, review

COMMAND = shlex.join([sys.executable, os.path.abspath(__file__)])
GOAL = "calc.mean(values) gives the mean of a list, and 0 for an empty one."
NAIVE = "def mean(values):\n    return sum(values) / len(values)\n"
SOUND = "def mean(values):\n    return sum(values) / len(values) if values else 0\n"
PROOF = "import calc\n\n\ndef test_mean_of_nothing():\n    assert calc.mean([]) == 0\n"
CONTROL = "import calc\n\n\ndef test_mean():\n    assert calc.mean([1, 3]) == 2\n"
TITLE = "mean([]) divides by zero"


def asserting(check):
    return f"python3 -c 'import calc; assert {check}'"


class Crew(Cast):
    """Its builders write `versions` in turn. Its hunters prove the bug of NAIVE."""

    def __init__(self, *versions):
        super().__init__()
        self.versions = list(versions or [SOUND])

    def prompts(self, role):
        return [agent.prompt for agent in self.agents if agent.role == role]

    def finish(self, agent, **arguments):
        answer = agent.call("finish", arguments)
        assert answer == {"accepted": True}, answer

    def planner(self, agent):
        self.finish(agent, plan="One function in calc.py.")

    def challenger(self, agent):
        self.finish(agent, ruling="accepted")

    def write(self, agent):
        version = self.versions.pop(0) if self.versions[1:] else self.versions[0]
        assert agent.call("edit", {"path": "calc.py", "new": version}) == {"applied": True}

    def builder(self, agent):
        self.write(agent)
        self.finish(agent, title="Add mean", summary="It is all there.", unfinished="Not checked.")

    def approvals(self, agent):
        names = re.findall(r"^### (c\d+)$", agent.prompt, re.MULTILINE)
        return {name: {"ruling": "approved", "evidence": "I ran it."} for name in names}

    def assessor(self, agent):
        self.finish(agent, rulings=self.approvals(agent))

    def report(self, agent, severity="S2"):
        claim = {"file": "calc.py", "line": 2, "title": TITLE, "detail": "A hunter's prose.", "kind": "missing"}
        return agent.call("report", claim | {"severity": severity, "confidence": "C2", "angle": "boundaries"})["id"]

    def prove(self, agent):
        agent.call("prove", {"id": self.report(agent), "filename": "empty.py", "source": PROOF, "control": CONTROL})

    def hunter(self, agent):
        if agent.source() == NAIVE and f"[open] {TITLE}" not in agent.prompt:
            self.prove(agent)
        agent.finish_hunt()


def build(repo, crew, *flags):
    return review(repo, crew, GOAL, *flags, command="build")


class Hanging(Crew):
    """The first builder edits, touches the file that it was given, and hangs. The next only finishes."""

    def builder(self, agent):
        if "was interrupted" not in agent.prompt:
            self.write(agent)
            Path(sys.argv[1]).touch()
            time.sleep(600)
        self.finish(agent, title="Add mean", summary="It is all there.")


if __name__ == "__main__":
    Hanging().act(Agent(os.environ["BUGBOT_TASK"], call_from_shell))
