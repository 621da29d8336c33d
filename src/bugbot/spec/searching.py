"""The engine's own attack: Hypothesis searches each version of the model that a round leaves behind."""

import msgspec

from bugbot.sandbox import SandboxError
from bugbot.spec.execution import ModelError, SearchOrder, execute
from bugbot.spec.flaws import file_flaw
from bugbot.spec.records import Attack, Crash, Flaw, Model, Searched, editing, load_model, work_of
from bugbot.workspace import Workspace

SEQUENCES = 1000
SECONDS = 90
SOURCE = "search"


def crashes(workspace: Workspace, model: Model) -> list[str]:
    """For a draft. Its author is not told what breaks an invariant, and so cannot mend the spec in the model."""
    order = SearchOrder(seed=0, sequences=SEQUENCES // 4, seconds=SECONDS / 3, report=False)
    result = execute(workspace, model, search=order).search
    assert result
    return [describe_crash(crash) for crash in result.crashes]


def describe_crash(crash: Crash) -> str:
    return f"{crash.error}; the steps were {msgspec.json.encode(crash.steps).decode()}"


def search(workspace: Workspace) -> None:
    before = workspace.run.load()
    known = work_of(before)
    model = load_model(workspace, known.model)
    attacks = [flaw.attack for flaw in known.flaws.values() if not (flaw.vanished or flaw.attack.readings)]
    signatures = sorted({(attack.invariant, attack.steps[-1].call) for attack in attacks if attack.invariant})
    order = SearchOrder(seed=before.request.seed, sequences=SEQUENCES, seconds=SECONDS, known=signatures)
    try:
        execution = execute(workspace, model, search=order)
    except (ModelError, SandboxError) as error:
        with workspace.run.edit() as state, editing(state) as work:
            work.searched = Searched(model=known.model, problem=str(error))
        return
    result = execution.search
    assert result
    with workspace.run.edit() as state, editing(state) as work:
        work.searched = Searched(
            model=known.model,
            sequences=result.sequences,
            calls=result.calls,
            crashes=result.crashes,
            never_accepted=[name for name in execution.endpoints if name not in result.accepted],
            out_of_time=result.out_of_time,
        )
        for found in result.found:
            shown, invariant = found.demonstration, model.summary.invariant(found.invariant)
            if not (shown.shown and invariant):
                why = f"a sequence broke {found.invariant} once but not again, so the model keeps state outside `s`"
                work.searched.crashes.append(Crash(error=why, steps=shown.steps))
                continue
            attack = Attack(steps=shown.steps, invariant=invariant.id)
            last = attack.steps[-1].call
            lines = [line for endpoint in model.summary.endpoints if endpoint.id == last for line in endpoint.lines]
            flaw = Flaw(attack=attack, model=known.model, traces=shown.traces, lines=[*lines, *invariant.lines])
            file_flaw(workspace, state, work, flaw, f"{last} breaks {invariant.id}: {invariant.text}", SOURCE, "", "S2")
