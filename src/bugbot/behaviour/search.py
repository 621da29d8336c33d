"""The search for calls on which base and head differ, and the choice of the few that are shown."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from bugbot.behaviour.calls import Entry, callee_of, is_call, unwrap
from bugbot.behaviour.changed import Watched
from bugbot.behaviour.comparing import ACCIDENTS, KINDS, Difference, Kind, compare
from bugbot.behaviour.mutating import Mutator, size, smaller
from bugbot.behaviour.sides import Recorded, Sides

INVENTED = 12  # calls for each function that is described
PER_FAMILY, MAX_BATCH = 150, 3000
MAX_PARENTS = 40
MAX_CALL_LENGTH = 1500
SHRINK_ROUNDS, SHRINK_WIDTH = 6, 80
Item = TypeVar("Item")
Family = tuple[str, tuple[int, ...]]  # the function called, and the watched lines that it ran
Symptom = tuple[int, Kind]  # the watched line to blame, and the kind of difference


def in_turns(groups: Iterable[Iterable[Item]]) -> list[Item]:
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]


class Search:
    def __init__(self, sides: Sides, mutator: Mutator) -> None:
        self.sides, self.mutator, self.watched = sides, mutator, sides.watched
        self.tried: set[str] = set()
        self.from_tests: set[str] = set()
        self.families: dict[Family, list[str]] = defaultdict(list)
        self.reads: dict[str, Sequence[str]] = {}  # the environment variables that each call looked at
        self.differences: list[Difference] = []
        self.slow: list[tuple[str, Watched]] = []  # calls that only head gave up on
        self.compared = 0
        self.runs: Counter[int] = Counter()  # how many compared calls ran each watched line
        self.differing: Counter[Symptom] = Counter()

    def seeds(self, recorded: Sequence[Recorded], deadline: float) -> list[str]:
        entries: list[Entry] = [row.entry for row in recorded if row.entry]
        signatures = [row.signature for row in recorded] + [s for e in entries for s in (e.signature, e.method)]
        self.mutator.signatures = {signature.name: signature for signature in signatures if signature}
        by_line = defaultdict(list)
        for row in recorded:
            if 0 < len(row.call) <= MAX_CALL_LENGTH:
                by_line[row.line].append(row.call)
        calls = list(filter(is_call, list(dict.fromkeys(in_turns(by_line.values())))[: MAX_BATCH // 2]))
        self.from_tests = set(calls)
        for call in calls:
            self.mutator.learn(call)
        invented = [self.mutator.invent(e) for _ in range(INVENTED) for e in entries if time.monotonic() < deadline]
        return list(dict.fromkeys(in_turns([calls, filter(is_call, invented)])))[:MAX_BATCH]

    def explore(self, recorded: Sequence[Recorded], started: float, deadline: float) -> None:
        """Generations of mutants. Calls that take a new way through the change are the parents of the next.

        It ends early once it has gone without news for as long as it took to get the last.
        """
        calls, patience = self.seeds(recorded, (time.monotonic() + deadline) / 2), deadline
        seeds = set(calls)
        while calls and (now := time.monotonic()) < patience:
            known = len(self.families), len(self.by_symptom())
            unreached = self.run(calls, min(deadline, now + max((deadline - now) / 2, 3)))
            if not self.tried and time.monotonic() < now + 1:
                return  # the calls do not run at all
            if known != (len(self.families), len(self.by_symptom())):
                patience = min(2 * time.monotonic() - started, deadline)
            fresh = self.offspring() if time.monotonic() < patience else []
            calls = in_turns([fresh, [call for call in unreached if call in seeds]])

    def run(self, calls: Sequence[str], deadline: float) -> Sequence[str]:
        """Returns the calls for which there was no time."""
        rows = self.sides.evaluate(calls, deadline)
        for call, base, head in rows:
            self.tried.add(call)
            result = base.views.get("_")
            if result is None or (result.raised and result.raised[0] in ACCIDENTS):
                continue
            if head.abandoned:
                self.slow += [(call, self.watched[n]) for n in head.lines[-1:] if head.abandoned == "slow"]
                continue
            self.compared += 1
            self.runs.update(head.lines)
            if head.lines:
                family = self.families[callee_of(unwrap(call)[0]), head.lines]
                self.reads[call] = head.variables
                family += [call] * (len(family) < MAX_PARENTS)
            if difference := compare(call, base, head):
                self.differences.append(difference)
                self.differing.update((number, difference.kind) for number in head.lines)
        return calls[calls.index(rows[-1][0]) + 1 :] if rows else calls

    def offspring(self) -> list[str]:
        """Each changed function gets the same share, and within it each family."""
        by_function: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
        for (_, lines), family in self.families.items():
            rarest = self.watched[min(lines, key=self.runs.__getitem__)]
            by_function[rarest.file, rarest.function].append(family)
        choose = self.mutator.random.choice
        turns = min(PER_FAMILY * len(self.families), MAX_BATCH) // max(len(by_function), 1) + 1
        parents = (choose(choose(families)) for _ in range(turns) for families in by_function.values())
        mutants = dict.fromkeys(self.mutator.mutate(call, self.reads[call]) for call in parents)
        return [call for call in mutants if call not in self.tried and len(call) <= MAX_CALL_LENGTH]

    def blame(self, difference: Difference) -> int:
        """Of the watched lines that it ran, the one that goes most with differences."""

        def suspicion(number: int) -> tuple[float, bool, int]:
            differing = self.differing[number, difference.kind]
            return differing / max(self.runs[number], 1) * math.log(2 + differing), self.watched[number].is_new, number

        return max(difference.lines, key=suspicion)

    def by_symptom(self) -> dict[Symptom, list[Difference]]:
        groups = defaultdict(list)
        for difference in self.differences:
            if difference.lines:
                groups[self.blame(difference), difference.kind].append(difference)
        return groups

    def candidates(self) -> list[list[Difference]]:
        """For each symptom its smallest examples. Functions take turns, and what head's tests ask for comes last."""

        def rank(group: list[Difference]) -> tuple[bool, bool, int, int]:
            is_tested = any(each.call in self.from_tests for each in group)
            return is_tested, "repr(" in group[0].view, KINDS.index(group[0].kind), len(group[0].call)

        groups = [sorted(group, key=lambda each: size(each.call)) for group in self.by_symptom().values()]
        by_function = defaultdict(list)
        for group in sorted(groups, key=rank):
            place = self.watched[self.blame(group[0])]
            by_function[place.file, place.function].append(group[:3])
        return in_turns(by_function.values())

    def stable(self, candidates: Sequence[Sequence[Difference]], deadline: float) -> list[Difference]:
        """For each symptom, an example that gives the very same again in a fresh process."""
        calls = [each.call for each in in_turns(candidates)]
        again = {compare(*row) for row in self.sides.evaluate(calls, deadline, isolated=True)}
        results = {(each.call, each.view, each.base, each.kind) for each in again if each}
        confirmed = (
            [each for each in group if (each.call, each.view, each.base, each.kind) in results] for group in candidates
        )
        return [group[0] for group in confirmed if group]

    def shrunk(self, differences: Sequence[Difference], deadline: float) -> list[Difference]:
        best = list(differences)
        active = set(range(len(best)))
        for _ in range(SHRINK_ROUNDS):
            options = {place: smaller(best[place].call)[:SHRINK_WIDTH] for place in active}
            rows = self.sides.evaluate(list(dict.fromkeys(in_turns(options.values()))), deadline)
            found = {call: compare(call, base, head) for call, base, head in rows}
            active = set()
            for place, calls in options.items():
                old = best[place]
                for new in filter(None, map(found.get, calls)):
                    if (new.kind, new.view, new.head.raised) == (old.kind, old.view, old.head.raised) and (
                        new.lines and self.blame(new) == self.blame(old)
                    ):
                        best[place] = new
                        active.add(place)
                        break
        return best
