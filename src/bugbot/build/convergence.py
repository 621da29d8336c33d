"""Whether the cycles are getting anywhere. Pure functions of the records."""

from bugbot.build.records import Build, Cycle, Result
from bugbot.text import count, some

MAX_PLANS = 3  # in one cycle
MAX_SURVIVALS = 3  # cycles in a row that end with the same problem


def gave_up_planning(cycle: Cycle) -> bool:
    return sum(plan.ruling == "blocked" for plan in cycle.plans) >= MAX_PLANS


def results(build: Build) -> list[Result]:
    return [cycle.result for cycle in build.cycles if cycle.result]


def wants_another_cycle(build: Build) -> bool:
    if not build.cycles:
        return False
    result = build.cycle.result
    return gave_up_planning(build.cycle) or bool(result and (result.mendable or result.blocked))


def stall(build: Build) -> str:
    """Why another cycle would be of no use without the user, or ""."""
    if not wants_another_cycle(build) or build.keep_going or build.excused == len(build.cycles):
        return ""
    cycle = build.cycle
    if cycle.result is None:
        return f"the challenger blocked {MAX_PLANS} plans in a row; the last time: {cycle.plans[-1].objections}"
    if not cycle.result.mendable:
        return f"only you can unblock {some(cycle.result.blocked)}"
    return lack_of_progress(results(build))


def lack_of_progress(history: list[Result]) -> str:
    """New problems in each cycle are progress, as long as the old ones stay away and they do not grow in number."""
    *earlier, now = history
    if not earlier:
        return ""
    if now.content == earlier[-1].content:
        return "the builder changed nothing"
    if any(now.content == result.content for result in earlier):
        return "the builder brought back an earlier version of the code"
    if back := (now.mendable - earlier[-1].mendable) & set().union(*(result.mendable for result in earlier)):
        return f"{some(sorted(back))} had been mended and came back"
    recent = [result.mendable for result in history[-MAX_SURVIVALS:]]
    if len(recent) == MAX_SURVIVALS and (stuck := set.intersection(*recent)):
        return f"{some(sorted(stuck))} stayed open for {MAX_SURVIVALS} cycles"
    found = [len(result.findings) for result in history]
    if len(found) > MAX_SURVIVALS and min(found[-2:]) > min(found[:-2]) > 0:
        return f"open findings are growing again ({', '.join(map(str, found))})"
    return ""


def out_of_cycles(build: Build) -> bool:
    return wants_another_cycle(build) and len(build.cycles) - build.cycles_before >= build.max_cycles


def needs_a_plan(build: Build) -> bool:
    """A failing test or a breach of a standard is its own plan, until a builder has failed to mend it."""
    result = build.cycle.result
    if result is None or not result.mendable:
        return True
    untested = any(c.id in result.unmet and not c.command and c.source != "standard" for c in build.criteria)
    return untested or any(result.mendable & earlier.mendable for earlier in results(build)[:-1])


def trend(build: Build) -> list[str]:
    """One line for each cycle."""
    lines = []
    seen: set[str] = set()
    for number, cycle in enumerate(build.cycles, 1):
        blocked = sum(plan.ruling == "blocked" for plan in cycle.plans)
        parts = [f"{count(blocked, 'plan')} blocked"] * bool(blocked)
        parts.append(f"{count(cycle.edited_lines, 'line')} edited" if cycle.stage == "review" else "no code written")
        if result := cycle.result:
            holding = result.criteria - len(result.unmet) - len(result.blocked)
            parts += [
                f"{count(len(result.findings), 'finding')} open ({len(set(result.findings) - seen)} new)",
                f"{count(result.failing_tests, 'test')} failing",
                f"{holding} of {result.criteria} criteria hold",
            ]
            seen.update(result.findings)
        elif cycle.stage == "review":
            parts.append("not evaluated")
        lines.append(f"{number}: {', '.join(parts)}")
    return lines
