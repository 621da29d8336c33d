"""Which files still need hunting. Pure functions of the state."""

from dataclasses import dataclass
from typing import Literal

from bugbot.change.files import ChangedFile
from bugbot.state.model import State, Sweep
from bugbot.text import digest, is_under


@dataclass(frozen=True)
class Need:
    file: ChangedFile
    # first: never hunted from every angle. again: its full rounds all added something CRITICAL. edit: changed since.
    why: Literal["first", "again", "edit"]
    since: str | None = None  # for an edit: the blob that was hunted


def in_paths(state: State, path: str) -> bool:
    wanted = state.request.paths
    return not wanted or any(is_under(path, place) for place in wanted)


def reviewable(state: State) -> list[ChangedFile]:
    return [file for file in state.files if not file.skipped and in_paths(state, file.path)]


def wanted_angles(state: State) -> list[str]:
    return state.request.angles or [angle.id for angle in state.angles]


def rules_digest(state: State) -> str:
    return digest(*(f"{angle.id}:{angle.attack}" for angle in state.angles), *map(":".join, state.standards.items()))


def content_digest(state: State) -> str:
    return digest(*(f"{file.path}:{file.version}" for file in state.files if not file.skipped))


def counted_sweeps(state: State) -> list[Sweep]:
    """The finished sweeps that were at least as thorough as this run must be."""
    angles, rules = set(wanted_angles(state)), rules_digest(state)
    return [
        sweep
        for sweep in state.sweeps
        if sweep.result in ("quiet", "noisy")
        and sweep.rules == rules
        and angles <= set(sweep.angles)
        and (state.request.quick or not sweep.quick)
    ]


def needs(state: State) -> list[Need]:
    files = reviewable(state)
    if not files:
        return []
    history: dict[str, list[Sweep]] = {}
    for sweep in counted_sweeps(state):
        for path in sweep.files:
            history.setdefault(path, []).append(sweep)
    content = content_digest(state)
    found = [need(state, file, history.get(file.path, []), content) for file in files]
    return [item for item in found if item] + reverted(state, history, content)


def need(state: State, file: ChangedFile, sweeps: list[Sweep], content: str) -> Need | None:
    sweeps = [
        sweep for sweep in sweeps if sweep.files[file.path].base == file.base
    ]  # on other code it is another change
    if not sweeps:
        return Need(file, "first")
    one_round = state.request.quick or bool(state.request.angles)
    if not one_round and not any(sweep.result == "quiet" and file.path not in sweep.since for sweep in sweeps):
        return Need(file, "again")
    last = sweeps[-1].files[file.path]
    if last.version == file.version or any(sweep.content == content for sweep in sweeps):
        return None
    return Need(file, "edit", last.head)


def reverted(state: State, history: dict[str, list[Sweep]], content: str) -> list[Need]:
    """Taking a file out of the change is an edit too: the rest may have relied on it."""
    if any(sweep.content == content for sweeps in history.values() for sweep in sweeps):
        return []
    lasts = [history[path][-1].files[path] for path in state.reverted if path in history and in_paths(state, path)]
    return [
        Need(ChangedFile(path=last.path, base=last.base, head=last.base, size=last.size), "edit", last.head)
        for last in lasts
        if last.head != last.base
    ]


def last_hunted(state: State) -> dict[str, ChangedFile]:
    return {path: file for sweep in counted_sweeps(state) for path, file in sweep.files.items()}


def blobs_before(state: State, round_: int) -> dict[str, str]:
    """Each file of a round as the rounds before it knew it: as base has it, if none of them saw it."""
    earlier = {(p, f.base): f.head for sweep in state.sweeps if sweep.round < round_ for p, f in sweep.files.items()}
    return {
        path: sweep.since.get(path, earlier.get((path, file.base), file.base))
        for sweep in state.sweeps
        if sweep.round == round_
        for path, file in sweep.files.items()
    }


def hunts_only_fixes(state: State, sweep: Sweep) -> bool:
    """The user's content has passed a full round, and all that this sweep sees is what bugbot's fixes did to it."""
    if state.mode != "review" or sweep.round - 1 <= state.rounds_before:  # what `build` lands is new code
        return False
    starts = {(c.path, c.before.blob if c.before else "") for fix in state.fixes_with("landed") for c in fix.changes}
    return bool(starts) and all(
        path in sweep.since or (path, file.base) in starts for path, file in sweep.files.items()
    )


def has_passed_a_round(state: State) -> bool:
    """Whether a round on this change, not on an earlier one of the same branch, was quiet."""
    bases = {file.path: file.base for file in state.files}
    return any(
        sweep.result == "quiet" and not sweep.partial and any(bases.get(p) == f.base for p, f in sweep.files.items())
        for sweep in counted_sweeps(state)
    )
