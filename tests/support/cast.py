"""Scripted agents for the calculator of `support.repos`. A test overrides the role whose conduct it is about.

report = review(repo, Cast(), "--fix")                  # through --agent host, in this process
repo.spawn("review", "--agent-command", COMMAND)        # as real child processes
"""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass

COMMAND = shlex.join([sys.executable, os.path.abspath(__file__)])


@dataclass
class Bug:
    name: str
    function: str
    symptom: str  # the line of calc.py that has the bug
    title: str
    check: str
    old: str
    new: str
    severity: str = "S2"

    @property
    def proof(self):
        return f"import calc\n\n\ndef test_{self.name}():\n    assert {self.check}\n"


EMPTY_MEAN = Bug(
    "mean_of_nothing",
    "mean",
    "def mean(values):\n    return sum",
    "mean([]) raises ZeroDivisionError",
    "calc.mean([]) == 0",
    "def mean(values):\n",
    "def mean(values):\n    if not values:\n        return 0\n",
)
LOW_CLAMP = Bug(
    "clamp_low",
    "clamp",
    "high):\n    return min(value, high)",
    "clamp ignores its lower bound",
    "calc.clamp(-1, 0, 5) == 0",
    "return min(value, high)",
    "return min(max(low, value), high)",
    severity="S1",
)


class Agent:
    """One task, and a way to call its tools."""

    def __init__(self, task, call):
        self.task = task
        self.call = call
        self.brief = call("brief", {})
        self.role, self.findings, self.prompt = (self.brief[key] for key in ("role", "findings", "prompt"))

    def source(self):
        return self.call("run", {"command": "cat calc.py"}).get("output", "")

    def report(self, bug, **overrides):
        source = self.source()
        line = source[: source.index(bug.symptom)].count("\n") + 2 if bug.symptom in source else 1
        claim = {"file": "calc.py", "line": line, "title": bug.title, "detail": "Base got this right.", "kind": "wrong"}
        claim |= {"input": bug.check, "severity": bug.severity, "confidence": "C2", "angle": self.brief["angles"][0]}
        return self.call("report", claim | overrides)

    def prove(self, finding, bug, **overrides):
        return self.call("prove", {"id": finding, "filename": f"test_{bug.name}.py", "source": bug.proof} | overrides)

    def finish_hunt(self):
        return self.call("finish", {"angles": dict.fromkeys(self.brief["angles"], "checked")})

    def rule(self, ruling):
        return self.call("finish", {"rulings": dict.fromkeys(self.findings, ruling)})

    def title_of(self, finding):
        return self.prompt.split(f"### {finding}:")[1].split("\n")[1]


class Cast:
    """Finds, proves, keeps, fixes and accepts the bugs that head has and that it has not been told of."""

    bugs = (EMPTY_MEAN, LOW_CLAMP)

    def __init__(self):
        self.agents = []

    def act(self, agent):
        self.agents.append(agent)
        getattr(self, agent.role)(agent)

    def roles(self):
        return [agent.role for agent in self.agents]

    def news(self, agent):
        source = agent.source()
        known = agent.prompt.partition("## Known already")[2].partition("# Your task")[0]
        return [bug for bug in self.bugs if bug.symptom in source and f"[open] {bug.title}" not in known]

    def hunter(self, agent):
        for bug in self.news(agent):
            agent.prove(agent.report(bug)["id"], bug)
        agent.finish_hunt()

    def prover(self, agent):
        agent.call("finish", {"summary": "could not prove them"})

    def judge(self, agent):
        agent.rule({"ruling": "keep"})

    def fixer(self, agent):
        for finding in agent.findings:
            for bug in self.bugs:
                if bug.title in agent.title_of(finding):
                    self.fix(agent, finding, bug)
        agent.call("finish", {"summary": "Restores what base did."})

    def fix(self, agent, finding, bug):
        agent.call("edit", {"id": finding, "path": "calc.py", "old": bug.old, "new": bug.new})

    def verifier(self, agent):
        agent.rule({"accept": True, "reason": "could not break it"})


def agent_on(repo, task):
    return Agent(task, lambda name, arguments: repo.bugbot("tool", task, name, stdin=json.dumps(arguments)).json)


def review(repo, cast, *flags, command="review"):
    """Play the host until no task waits. Returns the JSON report, whose `exit_code` is checked to be the real one."""
    for _ in range(40):
        result = repo.bugbot(command, "--agent", "host", "--format", "json", *flags)
        report = result.json
        assert result.code == report["exit_code"]
        if not report["tasks"]:
            return report
        for task in report["tasks"]:
            cast.act(agent_on(repo, task["id"]))
    raise AssertionError("the run does not end")


def call_from_shell(name, arguments):
    command = ["bugbot", "tool", os.environ["BUGBOT_TASK"], name]
    return json.loads(subprocess.run(command, input=json.dumps(arguments), capture_output=True, text=True).stdout)


if __name__ == "__main__":
    Cast().act(Agent(os.environ["BUGBOT_TASK"], call_from_shell))
