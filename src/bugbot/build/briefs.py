"""What the agents of a build are told. Hunters and the assessor never hear of each other's work."""

from dataclasses import replace
from typing import Any

from bugbot.build.convergence import results
from bugbot.build.records import build_of
from bugbot.prompting import render
from bugbot.review.briefs import change_around, prompt_from
from bugbot.review.standing import blocking
from bugbot.state.findings import Finding
from bugbot.tools.dispatch import Call, Prompt, Role

MAX_LISTED_FILES = 200


def common(call: Call) -> dict[str, Any]:
    paths = sorted(call.workspace.store.entries(call.head), key=lambda path: (path.count("/"), path))
    return {
        "build": build_of(call.state),
        "head": call.state.head,
        "paths": paths[:MAX_LISTED_FILES],
        "more_paths": max(len(paths) - MAX_LISTED_FILES, 0),
        "scope": call.state.config.scope,
    }


def tests_to_pass(call: Call) -> list[Finding]:
    """The blocking findings, each followed by those of its duplicates that have a failing proof of their own."""
    findings = call.state.findings
    return [
        finding
        for cause in sorted(blocking(call.state), key=lambda finding: finding.rank)
        for finding in [cause, *(findings[name] for name in cause.duplicates)]
        if finding is cause or (finding.reproduced and not finding.gone and finding.proof != cause.proof)
    ]


def work_prompt(call: Call) -> Prompt:
    """For a planner, a challenger or a builder, whose templates have the role's name."""
    values = common(call)
    past = results(values["build"])
    cases = [
        {"finding": finding, "evidence": call.workspace.run.evidence(finding.proof.evidence) if finding.proof else None}
        for finding in tests_to_pass(call)
    ]
    values |= {"cases": cases, "troubles": past[-1].troubles if past else [], "angles": call.state.angles}
    return prompt_from(call, call.task.role, resumed=call.head != call.state.head, **values)


def assessor_prompt(call: Call) -> Prompt:
    return prompt_from(call, "assessor", **common(call), **change_around(call, []))


def told_the_goal(role: Role) -> Role:
    """A role of the review, with what a build adds to its brief."""

    def prompt(call: Call) -> Prompt:
        original = role.prompt(call)
        build = build_of(call.state)
        criteria = [criterion for criterion in build.criteria if criterion.source in ("eval", "planner", "challenger")]
        addition = render("_build_review", build=build, criteria=criteria, role=call.task.role)
        return Prompt(f"{original.shared}\n\n{addition}", original.own)

    return replace(role, prompt=prompt)
