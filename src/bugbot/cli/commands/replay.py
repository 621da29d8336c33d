import click

from bugbot.cli.main import repository
from bugbot.cli.options import finding_named
from bugbot.cli.running import say
from bugbot.errors import EXIT_BUGS, EXIT_INCOMPLETE, UsageError
from bugbot.mode import mode_of
from bugbot.report.detail import section
from bugbot.review.proofs import rerun
from bugbot.review.start import snapshot_for
from bugbot.state.store import Run
from bugbot.workspace import Workspace


@click.command("replay")
@click.argument("name", metavar="ID")
def command(name: str) -> int:
    """Run a finding's proof on base and on your code as it is now. Exits 1 while it fails."""
    workspace = Workspace(Run.latest(repository()))
    state = workspace.run.load()
    finding = finding_named(state, name)
    if finding.proof is None:
        raise UsageError(f"{finding.id} has no proof to run; `bugbot show {finding.id}` says what is known")
    if replay := mode_of(state).replay:
        text, code = replay(workspace, state, finding)
        say(text)
        return code
    for label, tree in (("base", state.subject.base_tree), ("now", snapshot_for(workspace.store, state.request).tree)):
        run = rerun(workspace, tree, finding.proof)
        say(section(f"{label}: {run.status}", "" if run.status == "passed" else run.output))
    return {"passed": 0, "failed": EXIT_BUGS, "error": EXIT_INCOMPLETE}[run.status]
