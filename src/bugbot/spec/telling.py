"""Traces in words, for agents and users alike."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from bugbot.spec.records import Attack, Done, Trace
from bugbot.spec.summary import Summary


def short(value: Any, room: int = 400) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= room else f"{text[: room - 1]}…"


def cited(lines: Iterable[int]) -> str:
    listed = list(dict.fromkeys(lines))
    return f"line{'s' * (len(listed) > 1)} {', '.join(map(str, listed))}" if listed else "no line"


def caller(step: Done) -> str:
    return "anyone" if step.by is None else str(step.by)


def called(step: Done) -> str:
    return f"{step.call}({', '.join(f'{key}={short(value, 60)}' for key, value in step.args.items())})"


def answered(step: Done, room: int = 400) -> str:
    body = "" if step.body is None else f" {short(step.body, room)}"
    return f"{step.status}{body}" + f" (refused by {step.refused_by})" * bool(step.refused_by)


def transcript(trace: Trace) -> list[str]:
    """An invariant is named at the step that first breaks it."""
    lines, told = [], set()
    for number, step in enumerate(trace.steps, 1):
        lines.append(f"{number}. {caller(step)}: {called(step)} -> {answered(step)}")
        lines += [f"   BREAKS {name}: {why}" for name, why in step.broken.items() if name not in told]
        told |= set(step.broken)
    return lines + [f"ERROR in {trace.error}"] * bool(trace.error)


def reading_of(summary: Summary, name: str, trace: Trace) -> str:
    unknown = summary.unknown(name)
    return unknown.readings[trace.readings.get(name, 0)] if unknown else ""


def story(summary: Summary, attack: Attack, traces: Sequence[Trace]) -> list[str]:
    lines = []
    for trace in traces:
        names = dict.fromkeys([*attack.readings, *filter(None, [attack.unknown])])
        lines += [f"If {n} is read as ({trace.readings[n]}) {reading_of(summary, n, trace)}" for n in names]
        lines += transcript(trace)
    return lines


def outcome(attack: Attack, traces: Sequence[Trace]) -> str:
    """What a sequence that shows a flaw ends in, on one line."""
    if not attack.unknown:
        return f"breaks {attack.invariant}: {traces[0].steps[-1].broken[attack.invariant]}"
    lasts = [trace.steps[-1] for trace in traces if not trace.error]
    bodies = differing([step.body for step in lasts])
    ends = dict.fromkeys(answered(replace(step, body=body), 80) for step, body in zip(lasts, bodies, strict=True))
    return f"ends in {' or in '.join(ends)}, as {attack.unknown} is read"


def differing(bodies: list[Any]) -> list[Any]:
    """The bodies without the fields on which all agree."""
    if not all(isinstance(body, dict) for body in bodies):
        return bodies
    keys = dict.fromkeys(key for body in bodies for key in body)
    fields = {key: [body.get(key) for body in bodies] for key in keys}
    parts = {key: differing(values) for key, values in fields.items() if any(v != values[0] for v in values)}
    return [{key: values[index] for key, values in parts.items()} for index in range(len(bodies))]
