"""The tools of the extractor and the modeller."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from bugbot.spec import searching
from bugbot.spec.conformance import conformance
from bugbot.spec.records import Breaker, Case, Model, Work, editing, load_model, save_model, spec_lines, work_of
from bugbot.spec.summary import Invariant, Item, Strict, Summary, Text, Unknown, problems
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool, accept


class ExtractorFinish(Arguments, kw_only=True):
    """End the task with the `summary`. If the document describes no API, give only `no_api`: a few words on what it
    is instead."""

    summary: Summary | None = None
    no_api: Annotated[str, Meta(max_length=300)] = ""


def finish_extracting(call: Call, arguments: ExtractorFinish) -> Answer:
    known = work_of(call.state)
    if arguments.summary:
        refuse_for(list(problems(arguments.summary, spec_lines(call.workspace, known), known.routes)))
    elif not arguments.no_api.strip():
        raise Refusal("give `summary`, or `no_api` if the document describes no API")
    elif known.routes:
        raise Refusal(f"the document defines {known.routes[0]}, so it has an API; give `summary`")
    with call.edit() as (state, task), editing(state) as work:
        work.summary, work.no_api = arguments.summary, "" if arguments.summary else arguments.no_api.strip()
        return accept(task, {})


def refuse_for(found: Sequence[str]) -> None:
    if found:
        raise Refusal("nothing was saved; mend these and send the whole call again:\n" + "\n".join(found))


class Replacement(Strict, kw_only=True):
    old: Annotated[str, Meta(min_length=1)]
    new: str


class Patch(Arguments, kw_only=True, forbid_unknown_fields=True):
    edits: list[Replacement] = []
    append: str = ""
    cases: dict[str, Case] = {}
    breakers: dict[str, Breaker] = {}
    assumptions: dict[str, Text] = {}
    rules: list[Item] = []
    invariants: list[Invariant] = []
    unknowns: list[Unknown] = []
    drop: list[str] = []


def patched(model: Model, patch: Patch, settled: Summary, spec: Sequence[str]) -> Model:
    """The items of `settled` can be neither replaced nor dropped."""
    source = model.source
    for edit in patch.edits:
        if (times := source.count(edit.old)) != 1:
            raise Refusal(
                f"nothing was saved: `old` must occur once in the source, not {times} times: {edit.old[:200]!r}"
            )
        source = source.replace(edit.old, edit.new)
    fixed = {item.id for item in settled.obligations}

    def kept(entries: dict[str, Any]) -> dict[str, Any]:
        return {name: entry for name, entry in entries.items() if name not in patch.drop}

    def extended(items: Sequence[Item], added: Sequence[Item]) -> list[Item]:
        leaving = {*patch.drop, *(item.id for item in added)} - fixed
        return [*(item for item in items if item.id not in leaving), *added]

    lists = ("rules", "invariants", "unknowns")
    summary = replace(
        model.summary, **{key: extended(getattr(model.summary, key), getattr(patch, key)) for key in lists}
    )
    refuse_for(list(problems(summary, spec, routes=())))
    return Model(
        summary=summary,
        source=f"{source.rstrip()}\n\n\n{patch.append}" if patch.append else source,
        cases=kept(model.cases) | patch.cases,
        breakers=kept(model.breakers) | patch.breakers,
        assumptions=kept(model.assumptions) | patch.assumptions,
        waivers=kept(model.waivers),
    )


class Draft(Patch, kw_only=True):
    """Save a draft of the model and check it by running it. Answers with the `problems` that are left. A later call
    sends only what changes: `edits` replace text that occurs once in the source, `append` adds to its end, entries of
    `cases`, `breakers`, `assumptions` and `waivers` are added or replaced by name, and `drop` removes them by name.
    `rules`, `invariants` and `unknowns` add to the summary."""

    source: Annotated[str, Meta(max_length=200_000)] = ""
    waivers: dict[str, Text] = {}


def save_draft(call: Call, arguments: Draft) -> Answer:
    workspace, known = call.workspace, work_of(call.state)
    assert known.summary
    model = load_model(workspace, known.draft) if known.draft else Model(summary=known.summary)
    model.source = arguments.source or model.source
    model = patched(model, arguments, known.summary, spec_lines(workspace, known))
    model.waivers |= arguments.waivers
    with call.edit() as (state, _), editing(state) as work:
        work.draft = save_model(workspace, model)
    try:
        found = conformance(workspace, model).problems or searching.crashes(workspace, model)
    except Refusal as error:
        found = [str(error)]
    return {"saved": True, "problems": found} | ({} if found else {"next": "call `finish`"})


class ModellerFinish(Arguments, kw_only=True):
    """End the task. The draft becomes the model, if it has no problem left."""


def finish_modelling(call: Call, _: ModellerFinish) -> Answer:
    draft = work_of(call.state).draft
    if not draft:
        raise Refusal("there is no draft; send one with `model`")
    model = load_model(call.workspace, draft)
    checked = conformance(call.workspace, model)
    if checked.problems:
        raise Refusal("mend these with `model` first:\n" + "\n".join(checked.problems))
    model.waivers = checked.waivers
    with call.edit() as (state, task), editing(state) as work:
        install(work, model, save_model(call.workspace, model))
        return accept(task, {})


def install(work: Work, model: Model, version: str) -> None:
    work.model, work.summary, work.assumptions, work.waivers = version, model.summary, model.assumptions, model.waivers


EXTRACTOR_TOOLS: list[Tool[Any]] = [Tool("finish", ExtractorFinish, finish_extracting)]
MODELLER_TOOLS: list[Tool[Any]] = [Tool("model", Draft, save_draft), Tool("finish", ModellerFinish, finish_modelling)]
