"""Changing the model once attacks have begun. Each change is logged, and every earlier attack is replayed on it."""

import difflib
from collections.abc import Sequence
from typing import Any

import msgspec

from bugbot.prompting import line
from bugbot.spec.attacking import steady_model
from bugbot.spec.conformance import conformance
from bugbot.spec.execution import execute
from bugbot.spec.flaws import restate
from bugbot.spec.modelling import Patch, install, patched, refuse_for
from bugbot.spec.records import Change, ChangeKind, Model, Work, editing, load_model, save_model, spec_lines, work_of
from bugbot.spec.summary import Text, Transition, bad_citation
from bugbot.state.findings import Ruling
from bugbot.state.model import State
from bugbot.text import trim
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool
from bugbot.workspace import Workspace

SUSPICIOUS: ChangeKind = "suspicious-adaptation"
MIN_QUOTE = 8  # characters


class Amendment(Patch, kw_only=True):
    """Change the model for everyone, all or nothing. `edits` replace text that occurs once in the source, and `append`
    adds to its end. `rules`, `invariants`, `unknowns` and `transitions` add to the summary; `cases`, `breakers` and
    `assumptions` are added or replaced by name, and `drop` removes them. `lines` and `quote`, words copied from those
    lines, show where the spec demands the change. The model must pass all its checks afterwards."""

    kind: ChangeKind
    reason: Text
    lines: list[int] = []
    quote: str = ""
    transitions: list[Transition] = []


def amend(call: Call, amendment: Amendment) -> Answer:
    workspace = call.workspace
    with steady_model(call) as (known, old):
        spec = spec_lines(workspace, known)
        check_backing(amendment, spec)
        widened = load_model(workspace, known.model)
        widened.summary.transitions += amendment.transitions
        new = patched(widened, amendment, old.summary, spec)
        if new == old:
            raise Refusal("this changes nothing in the model")
        checked = conformance(workspace, new)
        refuse_for(checked.problems)
        new.waivers = checked.waivers
        replays = execute(workspace, new, attacks=[flaw.attack for flaw in known.flaws.values()]).demonstrations
        shown = {name: replay.shown for name, replay in zip(known.flaws, replays, strict=True)}
        vanished = [name for name, flaw in known.flaws.items() if not (shown[name] or flaw.vanished)]
        change = Change(
            number=len(known.changes) + 1,
            task=call.task.id,
            claimed=amendment.kind,
            kind=SUSPICIOUS if vanished and not amendment.lines else amendment.kind,
            reason=amendment.reason,
            lines=amendment.lines,
            diff=difference(old, new),
            replayed=len(replays),
            vanished=vanished,
        )
        with call.edit() as (state, _), editing(state) as work:
            install(work, new, save_model(workspace, new))
            log(workspace, state, work, change, shown)
    return {"change": change.number, "logged_as": change.kind, "replayed": change.replayed, "vanished": vanished}


def check_backing(amendment: Amendment, spec: Sequence[str]) -> None:
    if not amendment.lines:
        return
    if trouble := bad_citation(amendment.lines, spec):
        raise Refusal(f"`lines`: {trouble}")
    text, quote = line(" ".join(spec[number - 1] for number in sorted(set(amendment.lines)))), line(amendment.quote)
    if len(quote) < MIN_QUOTE or quote not in text:
        raise Refusal(
            f"`quote` must be a phrase copied exactly from the cited lines, which read {trim(text, 600)!r}. "
            "If the spec does not demand this change, leave out `lines`"
        )


def log(workspace: Workspace, state: State, work: Work, change: Change, shown: dict[str, bool]) -> None:
    """No change closes a finding. One with a spec line behind it goes to the judges, and any other keeps it open."""
    work.changes.append(change)
    for name, flaw in work.flaws.items():
        flaw.vanished = 0 if shown[name] else flaw.vanished or change.number
        restate(workspace, work, state.findings[name], flaw)
        if name in change.vanished and change.kind == SUSPICIOUS:
            reason = f"Change {change.number} made it vanish from the model, with no spec line behind it."
            state.findings[name].rulings.append(Ruling(task=change.task, keep=True, reason=reason))


def difference(old: Model, new: Model) -> str:
    def listing(model: Model) -> list[str]:
        entries = [
            *model.summary.obligations,
            *model.assumptions.items(),
            *model.cases.items(),
            *model.breakers.items(),
        ]
        return [*model.source.splitlines(), *(msgspec.json.encode(entry).decode() for entry in entries)]

    rows = list(difflib.unified_diff(listing(old), listing(new), n=2, lineterm=""))[2:]
    return trim("\n".join(row if len(row) < 300 else f"{row[:300]}…" for row in rows), 6000)


class Current(Arguments, kw_only=True):
    """The model's source as it is now, with the changes that others have made, and the `cases` that you name."""

    cases: list[str] = []


def current(call: Call, arguments: Current) -> Answer:
    work = work_of(call.state)
    model = load_model(call.workspace, work.model)
    cases = {name: model.cases.get(name) for name in arguments.cases}
    changes = [f"{change.number}. {change.kind}: {change.reason}" for change in work.changes]
    return {"source": model.source, "changes": changes, "cases": msgspec.to_builtins(cases)}


AMEND: Tool[Any] = Tool("amend", Amendment, amend)
CURRENT: Tool[Any] = Tool("current", Current, current)
