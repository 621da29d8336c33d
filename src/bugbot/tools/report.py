"""`report`: a claim that the change has a bug."""

import posixpath
from typing import Annotated, Literal

from msgspec import Meta

from bugbot.change.anchor import anchor_at
from bugbot.change.objects import SUBMODULE
from bugbot.state.findings import Claim, Finding, Kind, Severity
from bugbot.state.merging import count_votes
from bugbot.state.model import State
from bugbot.text import digest, trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool

MAX_CLAIMS = 300  # of one task
NEARBY_LINES = 15  # outside any function


class ReportArguments(Arguments, kw_only=True):
    """Record a bug. `line` counts in the file as head has it. `title` says what goes wrong, in under 90 characters;
    `input` is the shortest call or situation that shows it; `detail` gives the cause and what should happen instead.
    Answers with its `id` and with `nearby`: what has been reported in the same function."""

    file: Annotated[str, Meta(max_length=1000)]
    line: Annotated[int, Meta(ge=-(2**31), le=2**31)]
    title: Annotated[str, Meta(pattern=r"\S")]
    input: str = ""
    detail: str
    kind: Kind
    severity: Severity
    confidence: Literal["C1", "C2"]
    angle: Annotated[str, Meta(max_length=100)]


def report(call: Call, arguments: ReportArguments) -> Answer:
    claim = new_finding(call, arguments)
    with call.edit() as (state, task):
        if sum(c.task == task.id for finding in state.findings.values() for c in finding.claims) >= MAX_CLAIMS:
            raise Refusal(f"a task can report {MAX_CLAIMS} findings at most; prove these and finish")
        finding = file_finding(state, claim)
        nearby = [other for other in state.causes if other is not finding and is_near(finding, other)]
        if all(c.task != task.id for c in finding.claims):
            seen = [other.id for other in [finding, *nearby] if other.id in task.shown]
            finding.claims.append(Claim(task=task.id, round=task.round, seen=seen))
            count_votes(state, state.cause(finding.id))
        others = [other for other in nearby if all(c.task != task.id for c in other.claims)]
        task.shown += [other.id for other in others if other.id not in task.shown]
    answer: Answer = {"id": finding.id, "nearby": [describe(other) for other in others]}
    if finding.anchor:
        return answer | {"at": finding.anchor.text}
    return answer | {
        "warning": "head has no such file and line, so this counts as C1; report it again with the right ones"
    }


def new_finding(call: Call, arguments: ReportArguments) -> Finding:
    store = call.workspace.store
    path, blob = locate(call, arguments.file)
    return Finding(
        id="",
        source=call.task.role,
        round=call.task.round,
        file=path,
        line=arguments.line,
        title=" ".join(arguments.title.split())[:200],
        detail=trim(arguments.detail.strip(), 4000),
        input=trim(arguments.input.strip(), 600),
        angle=arguments.angle,
        kind=arguments.kind,
        severity=arguments.severity,
        claimed=arguments.confidence,
        tree=call.head,
        blob=blob,
        anchor=anchor_at(path, store.read(blob), arguments.line),
    )


def locate(call: Call, written: str) -> tuple[str, str]:
    """The path that an agent means, and its blob. Only trees are consulted, so no path can reach the disk."""
    workspace = call.workspace
    path = posixpath.normpath(written)
    prefixes = ("", f"{workspace.reading_folder}/", f"{workspace.repo.root}/", "a/", "b/")
    for tree in (call.head, call.state.subject.base_tree):  # base has the files that the change deletes
        entries = workspace.store.entries(tree)
        for candidate in (path.removeprefix(prefix) for prefix in prefixes):
            if candidate in entries and entries[candidate].mode != SUBMODULE:
                return candidate, entries[candidate].blob
    return path, ""


def file_finding(state: State, claim: Finding) -> Finding:
    """Store a claim under an id that does not depend on line numbers, or return the finding that it repeats."""
    place = (claim.anchor.function, claim.anchor.text) if claim.anchor else ()
    claim.id = digest(claim.file, *place, claim.title.casefold(), length=7)
    while known := state.findings.get(claim.id):
        cause = state.cause(known.id)
        if (known.line, known.anchor) == (claim.line, claim.anchor) and not cause.gone:
            return known
        claim.id = digest(claim.id, length=7)
    state.findings[claim.id] = claim
    return claim


def is_near(finding: Finding, other: Finding) -> bool:
    if other.file != finding.file or other.gone or other.is_lead or other.status == "refuted":
        return False
    functions = [f.anchor.function if f.anchor else "" for f in (finding, other)]
    return functions[0] == functions[1] and (bool(functions[0]) or abs(finding.line - other.line) <= NEARBY_LINES)


def describe(finding: Finding) -> Answer:
    state = finding.status if finding.status != "open" else finding.outcome or "no proof yet"
    return {"id": finding.id, "title": finding.title, "input": finding.input[:200], "state": state}


REPORT = Tool("report", ReportArguments, report, batch=True)
