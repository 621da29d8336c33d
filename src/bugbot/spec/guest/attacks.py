"""Whether a sequence shows a flaw, and the shortest sequence that shows the same."""

from itertools import combinations

from .machine import Json, Machine

MAX_STEPS_FOR_PAIRS = 16


def demonstrate(machine: Machine, attack: Json) -> Json:
    """An attack breaks its `invariant`, or ends differently under the readings `among` of its `unknown`."""
    steps, readings = attack["steps"], attack.get("readings", {})
    if unknown := attack.get("unknown"):
        traces = [machine.run(steps, readings | {unknown: choice}) for choice in attack["among"]]
        ends = [(t["steps"][-1]["status"], t["steps"][-1]["body"]) for t in traces if not t["error"]]
        return {"shown": any(end != ends[0] for end in ends), "steps": steps, "traces": traces}
    trace = machine.run(steps, readings)
    for number, step in enumerate(trace["steps"], 1):
        if attack.get("invariant") in step["broken"]:
            cut = trace | {"steps": trace["steps"][:number], "error": ""}
            return {"shown": True, "steps": steps[:number], "traces": [cut]}
    return {"shown": False, "steps": steps, "traces": [trace]}


def shortest(machine: Machine, attack: Json) -> Json:
    """Drop steps, singly and in pairs, for as long as the others keep their statuses and the flaw still shows."""
    best = demonstrate(machine, attack)
    while best["shown"] and (shorter := without_some_step(machine, attack, best)):
        best = shorter
    return best


def without_some_step(machine: Machine, attack: Json, best: Json) -> Json | None:
    size = len(best["steps"])
    for width in (1, 2) if size <= MAX_STEPS_FOR_PAIRS else (1,):
        for dropped in combinations(range(size - 1), width):
            kept = [index for index in range(size) if index not in dropped]
            trial = demonstrate(machine, attack | {"steps": [best["steps"][index] for index in kept]})
            expected = [[row[index] for index in kept if index < len(row)] for row in statuses(best)]
            if trial["shown"] and statuses(trial) == expected:
                return trial
    return None


def statuses(demonstration: Json) -> list[list[int]]:
    return [[step["status"] for step in trace["steps"]] for trace in demonstration["traces"]]
