"""Where findings are in the files that the reader has."""

from bugbot.change.hunks import find_hunks, follow_line
from bugbot.change.objects import SUBMODULE, ObjectStore
from bugbot.state.model import State


def shown_tree(state: State) -> str:
    """A review speaks of the user's files, which lack the fixes that wait on the side branch."""
    return state.subject.tree if state.mode == "review" else state.head


def lines_in_shown_tree(store: ObjectStore, state: State) -> dict[str, int]:
    """The line of each finding that has one there."""
    entries = store.entries(shown_tree(state))
    pairs = {
        finding.id: (finding.blob, entry.blob)
        for finding in state.causes
        if finding.anchor and (entry := entries.get(finding.file)) and entry.mode != SUBMODULE
    }
    present = store.sizes({old for old, _ in pairs.values()})
    pairs = {name: pair for name, pair in pairs.items() if pair[0] in present}
    hunks = find_hunks(store, (pair for pair in pairs.values() if pair[0] != pair[1]))
    return {name: follow_line(hunks.get(pair, []), state.findings[name].line) for name, pair in pairs.items()}
