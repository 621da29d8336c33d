"""Splitting work among agents: files into bundles, angles and orders among hunters, findings into shares."""

import math
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from bugbot.change.classify import is_test
from bugbot.change.context import FileDiff
from bugbot.fix.plan import just_landed
from bugbot.review.coverage import Need, content_digest, has_passed_a_round, needs, rules_digest, wanted_angles
from bugbot.review.standing import just_found
from bugbot.state.findings import Finding
from bugbot.state.model import State, Sweep, Task

BUNDLE_LINES = 2000
BUNDLE_FILES = 60
TEST_WEIGHT = 0.2  # changed tests are read mostly as evidence of intent
FEWEST_HUNTERS, MOST_HUNTERS = 3, 7
LINES_PER_HUNTER = 300
BUGS_PER_HUNTER = 6  # where a round has found many bugs, many more are left
FIXES_PER_HUNTER = 10
T = TypeVar("T")


def next_sweeps(state: State) -> list[Sweep]:
    settled = has_passed_a_round(state)
    rules, content = rules_digest(state), content_digest(state)
    return [
        Sweep(
            round=state.round + 1,
            files={need.file.path: need.file for need in bundle},
            since={need.file.path: need.since for need in bundle if need.since is not None},
            angles=wanted_angles(state),
            hunters=hunters_for(state, bundle, follow_up=settled and all(need.why != "again" for need in bundle)),
            rules=rules,
            content=content,
            quick=state.request.quick,
            partial=bool(state.request.paths),
        )
        for bundle in bundles(state, needs(state))
    ]


def weight(state: State, need: Need) -> float:
    lines = state.edit_sizes.get(need.file.path, need.file.size) if need.why == "edit" else need.file.size
    return lines * (TEST_WEIGHT if is_test(need.file.path) else 1)


def bundles(state: State, wanted: Sequence[Need]) -> list[list[Need]]:
    """Neighbours in the folder tree stay together, and source comes before tests."""
    found: list[list[Need]] = []
    lines = 0.0
    for need in sorted(wanted, key=lambda need: (is_test(need.file.path), need.file.path.split("/"))):
        if not found or lines + weight(state, need) > BUNDLE_LINES or len(found[-1]) >= BUNDLE_FILES:
            found.append([])
            lines = 0
        found[-1].append(need)
        lines += weight(state, need)
    return found


def hunters_for(state: State, bundle: Sequence[Need], follow_up: bool) -> int:
    """A small edit to a change that a full round has passed gets fewer hunters than a first look does."""
    paths = {need.file.path for need in bundle}
    again = {need.file.path for need in bundle if need.why == "again"}
    lines = sum(weight(state, need) for need in bundle)
    bugs = sum(finding.file in again for finding in just_found(state))
    fixes = sum(any(edit.path in paths for edit in fix.edits) for fix in just_landed(state))
    wanted = math.ceil(max(lines / LINES_PER_HUNTER, bugs / BUGS_PER_HUNTER, fixes / FIXES_PER_HUNTER))
    only_tests = all(is_test(need.file.path) for need in bundle) and len(state.files) > BUNDLE_FILES
    fewest = 1 if follow_up or only_tests else FEWEST_HUNTERS
    number = 1 if state.request.quick else state.config.hunters or min(max(wanted, fewest), MOST_HUNTERS)
    return min(number, len(wanted_angles(state)))


def deal(state: State, index: int, offset: int) -> list[Task]:
    """The hunters of one sweep. The same seed gives the same hands."""
    sweep = state.sweeps[index]
    random = Random(f"{state.request.seed}:{index}")
    angles = sweep.angles if sweep.round == 1 else shuffled(random, sweep.angles)
    orders: list[list[str]] = []
    for _ in range(sweep.hunters):
        attempts = (shuffled(random, list(sweep.files)) for _ in range(200))
        orders.append(next((order for order in attempts if order not in orders), shuffled(random, list(sweep.files))))
    return [
        Task(
            id=state.task_id("hunter", offset + number),
            role="hunter",
            round=sweep.round,
            sweep=index,
            angles=angles[number * len(angles) // sweep.hunters : (number + 1) * len(angles) // sweep.hunters],
            files=order,
        )
        for number, order in enumerate(orders)
    ]


def share_of(state: State, hunter: Task, diffs: Sequence[FileDiff]) -> set[tuple[str, int]]:
    """The hunks, by path and position, that this hunter answers for. Left alone, all flock to the same striking
    ones."""
    hunters = [task.id for task in state.tasks.values() if task.sweep == hunter.sweep]
    hunks = [(diff.path, number) for diff in diffs if not is_test(diff.path) for number in range(len(diff.blocks))]
    if not 1 < len(hunters) < len(hunks):
        return set()
    order = shuffled(Random(f"{state.request.seed}:{hunter.sweep}"), hunks)
    return set(order[hunters.index(hunter.id) :: len(hunters)])


def neighbourhoods(ordered: Sequence[Finding], most: int) -> list[Sequence[Finding]]:
    """The fewest shares of at most `most`, cut where findings lie furthest apart: two fixers in one place conflict."""
    shares: list[Sequence[Finding]] = []
    while len(ordered) > most:
        parts = math.ceil(len(ordered) / most)
        even = len(ordered) / parts
        cuts = range(len(ordered) - (parts - 1) * most, most + 1)
        cut = max((distance(ordered[cut - 1], ordered[cut]), -abs(cut - even), cut) for cut in cuts)[-1]
        shares.append(ordered[:cut])
        ordered = ordered[cut:]
    return [*shares, ordered] if ordered else []


def distance(first: Finding, second: Finding) -> float:
    return second.line - first.line if first.file == second.file else math.inf


def shuffled(random: Random, items: Sequence[T]) -> list[T]:
    return random.sample(list(items), len(items))
