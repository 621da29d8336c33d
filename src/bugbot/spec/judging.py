"""The judges' `finish`: the usual rulings, with the spec's lines and the wording that closes a gap."""

from typing import Any, Literal

from msgspec import Struct

from bugbot.review.rulings import JudgeRuling, rule
from bugbot.spec.amending import SUSPICIOUS
from bugbot.spec.flaws import restate
from bugbot.spec.records import Work, editing, spec_lines
from bugbot.spec.summary import Lines, Text, bad_citation
from bugbot.state.findings import Finding, Ruling, Severity
from bugbot.state.merging import separate
from bugbot.state.model import State
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool, accept, require_all


class FlawRuling(Struct, kw_only=True):
    ruling: Literal["keep", "merge", "set-aside"]
    into: str | None = None
    severity: Severity | None = None
    reason: str | None = None
    title: Text | None = None
    detail: Text | None = None
    wording: Text | None = None
    lines: Lines | None = None
    distinct: bool = False


class JudgeFinish(Arguments, kw_only=True):
    """End the task with a ruling for each finding id: keep (with `severity`), merge (with `into`), or set-aside (with
    `reason`). The brief explains the other fields."""

    rulings: dict[str, FlawRuling]


def finish_judging(call: Call, arguments: JudgeFinish) -> Answer:
    with call.edit() as (state, task), editing(state) as work:
        require_all(task.findings, list(arguments.rulings), "a ruling is")
        for name in sorted(task.findings, key=lambda name: arguments.rulings[name].ruling != "merge"):
            finding, ruling = state.findings[name], arguments.rulings[name]
            if ruling.ruling == "keep":
                reword(call, work, finding, ruling)
            if not finding.duplicate_of:
                usual = ("ruling", "into", "severity", "reason", "title", "distinct")
                rule(state, task, finding, JudgeRuling(**{key: getattr(ruling, key) for key in usual}))
            elif ruling.ruling == "keep":  # the other judge has merged it
                finding.rulings.append(Ruling(task=task.id, keep=True))
        free_the_kept(state)
        mark_unfounded_changes(state, work)
        return accept(task, {})


def reword(call: Call, work: Work, finding: Finding, ruling: FlawRuling) -> None:
    flaw = work.flaws[finding.id]
    if not flaw.wording and not (ruling.title and ruling.detail and ruling.wording):
        raise Refusal(f"{finding.id} comes from the search; to keep it, give `title`, `detail`, `wording` and `lines`")
    if ruling.lines and (trouble := bad_citation(ruling.lines, spec_lines(call.workspace, work))):
        raise Refusal(f"{finding.id}: {trouble}")
    flaw.cause, flaw.wording = ruling.detail or flaw.cause, ruling.wording or flaw.wording
    flaw.lines = ruling.lines or flaw.lines
    restate(call.workspace, work, finding, flaw)


def free_the_kept(state: State) -> None:
    """A finding that someone keeps does not go down with the one into which it was merged."""
    for finding in state.findings.values():
        kept = [ruling for ruling in finding.rulings if ruling.keep]
        if kept and finding.duplicate_of and state.cause(finding.id).status == "set-aside":
            separate(state, finding)
            finding.rulings = kept


def mark_unfounded_changes(state: State, work: Work) -> None:
    """To keep a finding that has vanished is to say that the cited lines do not demand the change."""
    for name, flaw in work.flaws.items():
        if flaw.vanished and any(ruling.keep for ruling in state.findings[name].rulings):
            work.changes[flaw.vanished - 1].kind = SUSPICIOUS


JUDGE_FINISH: Tool[Any] = Tool("finish", JudgeFinish, finish_judging)
