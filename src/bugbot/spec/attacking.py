"""The tools with which attackers try sequences and report those that show a flaw."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from bugbot.files import locked
from bugbot.review.rulings import HunterFinish, finish_hunt
from bugbot.spec.conformance import fair_readings
from bugbot.spec.execution import Demonstration, execute
from bugbot.spec.flaws import file_flaw
from bugbot.spec.plan import uncovered
from bugbot.spec.records import Attack, Flaw, Model, Steps, Work, editing, load_model, spec_lines, work_of
from bugbot.spec.summary import Lines, Summary, Text, bad_citation
from bugbot.spec.telling import story
from bugbot.state.findings import Claim, Severity
from bugbot.state.merging import count_votes
from bugbot.text import did_you_mean
from bugbot.tools.dispatch import Answer, Arguments, Call, Refusal, Tool

MAX_REPORTS = 40  # of one task


@contextmanager
def steady_model(call: Call) -> Iterator[tuple[Work, Model]]:
    """No other call changes the model or files an attack meanwhile, so a change replays every attack before it."""
    with locked(call.workspace.run.folder / "model.lock"):
        work = work_of(call.workspace.run.load())
        yield work, load_model(call.workspace, work.model)


class Trial(Arguments, kw_only=True, forbid_unknown_fields=True):
    """Run `steps` on the model from its start state, and see each answer and each invariant that breaks. With
    `unknown`, they run once under each reading of it. `readings` sets other unknowns to a reading that is not 0."""

    steps: Steps
    unknown: str = ""
    readings: dict[str, int] = {}


def attack_of(summary: Summary, trial: Trial, invariant: str = "") -> Attack:
    among: list[int] = []
    for name, choice in (trial.readings | ({trial.unknown: 0} if trial.unknown else {})).items():
        if not (unknown := summary.unknown(name)):
            hint = did_you_mean(name, (known.id for known in summary.unknowns))
            raise Refusal(f"there is no unknown {name!r}{hint}; an attacker can add one with `amend`")
        if not 0 <= choice < len(unknown.readings):
            raise Refusal(f"{name} has the readings 0 to {len(unknown.readings) - 1}")
        if name == trial.unknown:
            among = list(range(len(unknown.readings)))
    if invariant and not summary.invariant(invariant):
        raise Refusal(f"there is no invariant {invariant!r}; add it with `amend` first")
    readings = {name: choice for name, choice in trial.readings.items() if choice and name != trial.unknown}
    return Attack(steps=trial.steps, invariant=invariant, unknown=trial.unknown, among=among, readings=readings)


def try_steps(call: Call, trial: Trial) -> Answer:
    model = load_model(call.workspace, work_of(call.state).model)
    attack = attack_of(model.summary, trial)
    (result,) = execute(call.workspace, model, attacks=[attack]).demonstrations
    if call.task.role == "attacker":
        with call.edit() as (state, _), editing(state) as work:
            note_coverage(work, attack, result)
    answer: Answer = {"trace": story(model.summary, attack, result.traces)}
    return answer | ({"ends_differently": result.shown} if attack.unknown else {})


def note_coverage(work: Work, attack: Attack, result: Demonstration) -> None:
    coverage = work.coverage
    steps = [step for trace in result.traces for step in trace.steps]
    coverage.sequences += 1
    coverage.called = sorted({*coverage.called, *(step.call for step in steps)})
    coverage.refused = sorted({*coverage.refused, *(step.refused_by for step in steps if step.refused_by)})
    if any(attack.unknown in trace.consulted and not trace.error for trace in result.traces):
        coverage.compared = sorted({*coverage.compared, attack.unknown})


class Report(Trial, kw_only=True):
    """Record a flaw. Give either `invariant`, which the steps break, or `unknown`, under whose readings the last step
    is answered differently. The steps are run and shortened, and refused if they do not show it. `lines` are the
    spec's lines behind the flaw, first the one to change. `title` says what goes wrong, in under 90 characters,
    `detail` why the spec permits it and who is harmed, and `wording` is text for the spec that closes the gap."""

    invariant: str = ""
    title: Text
    detail: Text
    wording: Text
    lines: Lines
    severity: Severity
    angle: Annotated[str, Meta(max_length=100)]


def report(call: Call, arguments: Report) -> Answer:
    workspace = call.workspace
    if bool(arguments.invariant) == bool(arguments.unknown):
        raise Refusal("give exactly one of `invariant` and `unknown`")
    with steady_model(call) as (known, model):
        if trouble := bad_citation(arguments.lines, spec_lines(workspace, known)):
            raise Refusal(f"`lines`: {trouble}")
        attack = attack_of(model.summary, arguments, arguments.invariant)
        keep_to_fair_readings(call, model, attack)
        (result,) = execute(workspace, model, attacks=[attack], shrink=True).demonstrations
        trace = story(model.summary, attack, result.traces)
        if not result.shown:
            lack = "end differently under the readings of" if attack.unknown else "break"
            error = f"not recorded: the steps do not {lack} {attack.unknown or attack.invariant}"
            return {"error": error, "trace": trace}
        flaw = Flaw(
            attack=replace(attack, steps=result.steps),
            model=known.model,
            traces=result.traces,
            lines=arguments.lines,
            cause=arguments.detail.strip(),
            wording=arguments.wording.strip(),
        )
        with call.edit() as (state, task), editing(state) as work:
            if sum(claim.task == task.id for f in state.findings.values() for claim in f.claims) >= MAX_REPORTS:
                raise Refusal(f"a task can report {MAX_REPORTS} flaws at most; finish")
            note_coverage(work, attack, result)
            finding = file_flaw(
                workspace, state, work, flaw, arguments.title, task.role, arguments.angle, arguments.severity
            )
            if all(claim.task != task.id for claim in finding.claims):
                finding.claims.append(Claim(task=task.id, round=task.round, seen=task.shown))
                count_votes(state, state.cause(finding.id))
    return {"id": finding.id, "shortest": trace}


def keep_to_fair_readings(call: Call, model: Model, attack: Attack) -> None:
    for unknown in model.summary.unknowns:
        if unknown.id == attack.unknown:
            attack.among = list(fair_readings(call.workspace, model, unknown))
            unfair = len(attack.among) < 2
        else:
            choice = attack.readings.get(unknown.id)
            unfair = choice is not None and choice not in fair_readings(call.workspace, model, unknown)
        if unfair:
            raise Refusal(f"not recorded: an example in the spec fails under the other reading of {unknown.id}")


def finish_attack(call: Call, arguments: HunterFinish) -> Answer:
    if call.task.round > 1 and (gaps := uncovered(work_of(call.state))):
        raise Refusal(f"attack these with `try` first: {'; '.join(gaps)}")
    return finish_hunt(call, arguments)


TRY: Tool[Any] = Tool("try", Trial, try_steps, batch=True, parallel=True)
REPORT: Tool[Any] = Tool("report", Report, report, batch=True)
ATTACKER_FINISH: Tool[Any] = Tool("finish", HunterFinish, finish_attack)
