"""Holding a model to the summary by running it. Nothing counts because it has the right name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bugbot.spec.execution import Execution, execute
from bugbot.spec.records import Breaker, Case, Done, Model, Trace
from bugbot.spec.summary import Example, ExampleCall, Summary, Unknown
from bugbot.spec.telling import answered, short
from bugbot.workspace import Workspace


@dataclass(frozen=True)
class Conformance:
    problems: list[str]
    waivers: dict[str, str]  # those that are needed


def conformance(workspace: Workspace, model: Model) -> Conformance:
    cases, breakers = list(model.cases.values()), list(model.breakers.values())
    sound = [Case(steps=breaker.steps) for breaker in breakers]
    runs: list[Case | Breaker] = [*cases, *cases, *sound, *breakers]
    execution = execute(workspace, model, runs)
    traces = iter(execution.traces)
    first, second, intact, sabotaged = (
        {name: next(traces) for name in names} for names in (model.cases, model.cases, model.breakers, model.breakers)
    )
    failures = {name: why for name, case in model.cases.items() if (why := failure(case, first[name], second[name]))}
    passed = {name: trace for name, trace in first.items() if name not in failures}
    unmet = dict(unshown(model, passed))
    for invariant in model.summary.invariants:
        name = invariant.id
        if name not in execution.checks:
            unmet[name] = f"there is no @invariant({name!r})"
        elif name not in model.breakers:
            unmet[name] = "it has no breaker"
        elif why := breaker_failure(name, intact[name], sabotaged[name]):
            unmet[name] = why
    problems = [f"case {name}: {why}" for name, why in failures.items()]
    problems += strangers(model.summary, execution)
    problems += [f"{name}: {why}" for name, why in unmet.items() if name not in model.waivers]
    return Conformance(problems, {name: why for name, why in model.waivers.items() if name in unmet})


def failure(case: Case, trace: Trace, again: Trace) -> str:
    for number, (step, done) in enumerate(zip(case.steps, trace.steps, strict=False), 1):
        if step.expect is None:
            return f"step {number} has no `expect`"
        if step.expect != done.status:
            return f"step {number}, {step.call}, should give {step.expect} and gives {answered(done)}"
    if trace != again:
        return "two runs of it differ; keep all state in `s`, and use neither randomness nor the real clock"
    return trace.error


def unshown(model: Model, passed: dict[str, Trace]) -> Iterator[tuple[str, str]]:
    summary = model.summary
    steps = [step for trace in passed.values() for step in trace.steps]
    accepted = [step for step in steps if step.status < 400]
    for endpoint in summary.endpoints:
        if all(step.call != endpoint.id for step in accepted):
            yield endpoint.id, "no passing case has a call of it that is accepted"
    for rule in summary.rules:
        if all(rule.id not in step.allowed for step in accepted):
            yield rule.id, f"no passing case has an accepted call that goes through require({rule.id!r}, ...)"
        elif all(step.refused_by != rule.id or step.status < 400 for step in steps):
            yield rule.id, f"no passing case has a call that require({rule.id!r}, ...) refuses"
    for transition in summary.transitions:
        if all(transition.move not in step.moves for step in steps):
            yield transition.id, "in no passing case does states() show a {} go from {} to {}".format(*transition.move)
    for unknown in summary.unknowns:
        if all(unknown.id not in trace.consulted for trace in passed.values()):
            yield unknown.id, f"no passing case reaches reading({unknown.id!r})"
    for example in summary.examples:
        traces = [trace for name, trace in passed.items() if model.cases[name].example == example.id]
        missing = [missing_call(example, trace) for trace in traces]
        if not traces:
            yield example.id, "no passing case has it as its `example`"
        elif all(missing) and (call := missing[0]):
            yield example.id, f"its case lacks, in order, {call.endpoint} giving {call.status} {short(call.returns)}"


def missing_call(example: Example, trace: Trace) -> ExampleCall | None:
    """The first of the example's calls that the trace does not have in its turn. Other steps may come between."""
    steps = iter(trace.steps)
    return next((call for call in example.calls if not any(is_like(step, call) for step in steps)), None)


def is_like(step: Done, call: ExampleCall) -> bool:
    same_call = (step.call, step.status) == (call.endpoint, call.status)
    return same_call and (not call.returns or includes(step.body, call.returns))


def includes(value: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(value, dict) and all(key in value and includes(value[key], part[key]) for key in part)
    if isinstance(part, list):
        return isinstance(value, list) and len(value) == len(part) and all(map(includes, value, part))
    return bool(value == part)


def breaker_failure(name: str, intact: Trace, sabotaged: Trace) -> str:
    if error := intact.error or sabotaged.error:
        return f"its breaker fails in {error}"
    if broken := [step.broken[name] for step in intact.steps if name in step.broken]:
        return (
            f"its check fails on the breaker's steps even without the sabotage ({broken[0]}). Mend the check if it is "
            "wrong. If the spec really allows this, leave the handlers as they are and choose other steps"
        )
    return "" if name in sabotaged.steps[-1].broken else "its check does not notice the sabotage; checks must `assert`"


def strangers(summary: Summary, execution: Execution) -> Iterator[str]:
    """What the model has and the summary lacks has no line of the spec behind it."""
    steps = [step for trace in execution.traces for step in trace.steps]
    rules = {rule for step in steps for rule in (*step.allowed, step.refused_by) if rule}
    unknowns = {name for trace in execution.traces for name in trace.consulted}
    for names, items, remedy in (
        (execution.endpoints, summary.endpoints, "use @event for what happens outside the API"),
        (execution.checks, summary.invariants, "add it under `invariants`"),
        (rules, summary.rules, "add it under `rules`"),
        (unknowns, summary.unknowns, "add it under `unknowns`"),
    ):
        for name in sorted(set(names) - {item.id for item in items}):
            yield f"the model uses {name}, which the summary lacks; {remedy}"


def fair_readings(workspace: Workspace, model: Model, unknown: Unknown) -> Sequence[int]:
    """The readings under which the spec's examples still pass."""
    examples = {example.id: example for example in model.summary.examples if example.id not in model.waivers}
    choices = range(len(unknown.readings))
    runs = [
        Case(steps=case.steps, example=case.example, readings=case.readings | {unknown.id: choice})
        for choice in choices
        for case in model.cases.values()
        if case.example in examples
    ]
    traces = execute(workspace, model, runs).traces if runs else []
    passing = {
        (run.readings[unknown.id], run.example)
        for run, trace in zip(runs, traces, strict=True)
        if not missing_call(examples[run.example], trace)
    }
    return [choice for choice in choices if all((choice, name) in passing for name in examples)]
