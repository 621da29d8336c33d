"""`bugbot replay` for a flaw in a spec."""

from bugbot.errors import EXIT_BUGS, EXIT_INCOMPLETE
from bugbot.report.detail import section
from bugbot.review.start import snapshot_for
from bugbot.spec.amending import SUSPICIOUS
from bugbot.spec.execution import ModelError, execute
from bugbot.spec.records import load_model, work_of
from bugbot.spec.telling import story
from bugbot.state.findings import Finding
from bugbot.state.model import State
from bugbot.workspace import Workspace


def replay(workspace: Workspace, state: State, finding: Finding) -> tuple[str, int]:
    """Runs the sequence on the model on which it was found, and on the latest one."""
    work, store = work_of(state), workspace.store
    flaw = work.flaws[finding.id]
    parts, shown = [], False
    for version, label in ({flaw.model: "the model on which it was found"} | {work.model: "the latest model"}).items():
        model = load_model(workspace, version)
        try:
            (result,) = execute(workspace, model, attacks=[flaw.attack]).demonstrations
        except ModelError as error:
            return section(f"On {label}: error", str(error)), EXIT_INCOMPLETE
        shown = result.shown
        lines = story(model.summary, flaw.attack, result.traces)
        parts.append(section(f"On {label}: the flaw {'shows' if shown else 'does not show'}", "\n".join(lines)))
    code = EXIT_BUGS if shown else 0
    if not shown and finding.status == "open":
        suspicious = flaw.vanished and work.changes[flaw.vanished - 1].kind == SUSPICIOUS
        why = "is a suspicious adaptation" if suspicious else "is not confirmed by the judges"
        parts.append(f"The finding stays open: change {flaw.vanished}, which made it vanish, {why}.")
        code = EXIT_BUGS
    now = store.entries(snapshot_for(store, state.request).tree).get(work.path)
    if not now or now.blob != work.blob:
        parts.append("The spec has changed, and this model is of its earlier text. Run `bugbot spec` on it again.")
        code = EXIT_INCOMPLETE
    return "\n".join(parts), code
