"""The prompts of the four roles. They hold the spec, and nothing else of the repository."""

from typing import Any

import msgspec

from bugbot.prompting import render
from bugbot.spec.plan import uncovered
from bugbot.spec.records import load_model, spec_lines, work_of
from bugbot.spec.searching import describe_crash
from bugbot.spec.summary import Summary
from bugbot.spec.telling import cited, story
from bugbot.tools.dispatch import Call, Prompt


def brief(call: Call) -> Prompt:
    work, task = work_of(call.state), call.task
    values: dict[str, Any] = {
        "task": task,
        "work": work,
        "spec": "\n".join(f"{number:>4} {line}" for number, line in enumerate(spec_lines(call.workspace, work), 1)),
        "summary": listing(work.summary) if work.summary else "",
        "cited": cited,
    }
    if work.model and work.summary:
        findings = call.state.findings
        values |= {
            "model": load_model(call.workspace, work.model),
            "findings": [findings[name] for name in task.findings],
            "others": [finding for finding in call.state.causes if finding.id not in task.findings],
            "stories": {name: "\n".join(story(work.summary, f.attack, f.traces)) for name, f in work.flaws.items()},
            "uncovered": uncovered(work),
            "never_refused": [rule.id for rule in work.summary.rules if rule.id not in work.coverage.refused],
            "crashes": [describe_crash(crash) for crash in work.searched.crashes] if work.searched else [],
        }
    elif work.draft:  # left by a modeller that did not finish
        values["draft"] = load_model(call.workspace, work.draft)
    template = "spec_judge" if task.role == "judge" else task.role
    return Prompt(render(template, "shared", **values), render(template, "own", **values))


def listing(summary: Summary) -> str:
    """One item a line."""
    rows = []
    for kind, items in msgspec.to_builtins(summary).items():
        entries = items.items() if isinstance(items, dict) else items
        rows += [f"{kind}:", *(f"  {msgspec.json.encode(entry).decode()}" for entry in entries)]
    return "\n".join(rows)
