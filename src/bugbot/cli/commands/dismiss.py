import click

from bugbot.cli.main import repository
from bugbot.cli.options import finding_named, repository_path
from bugbot.cli.running import say
from bugbot.errors import UsageError
from bugbot.files import write_atomically
from bugbot.fix.carrying import drop
from bugbot.mode import mode_of
from bugbot.review.attesting import attest
from bugbot.review.dismissing import apply_dismissals, dismissal_of, own_file
from bugbot.review.refreshing import relocate
from bugbot.review.start import is_stale
from bugbot.review.syncing import sync
from bugbot.settings.dismissals import append_dismissals
from bugbot.state.store import Run
from bugbot.text import count, is_under
from bugbot.workspace import Workspace

SHARED_FILE = ".bugbot/dismissed.yaml"


@click.command("dismiss")
@click.argument("names", nargs=-1, metavar="[ID]...")
@click.option("--in", "paths", multiple=True, metavar="PATH", help="Every open finding in this file or folder.")
@click.option("--reason", required=True, help="Why this is no bug, or is accepted.")
@click.option("--share", is_flag=True, help=f"Also add it to {SHARED_FILE}, for you to commit.")
def command(names: tuple[str, ...], paths: tuple[str, ...], reason: str, share: bool) -> None:
    """Wave findings through, until their code changes."""
    if not reason.strip():
        raise UsageError("--reason is empty; say why, for whoever meets this later")
    repo = repository()
    workspace = Workspace(Run.latest(repo))
    places = [repository_path(repo, path) for path in paths]
    with workspace.run.owned(), workspace.run.edit() as state:
        chosen = {finding.id: finding for finding in (finding_named(state, name) for name in names)}
        chosen |= {f.id: f for f in state.causes if f.status == "open" and any(is_under(f.file, p) for p in places)}
        if not chosen:
            raise UsageError("no finding to dismiss; give ids from `bugbot status --all`, or --in PATH")
        stale = is_stale(workspace, state)  # before --share writes into the working tree
        for fix in state.fixes_with("proposed", "tested", "landed"):
            if fix.finding in chosen:
                drop(fix, "its finding was dismissed")
        sync(workspace, state, state.subject, state.request)
        relocate(workspace.store, state, list(chosen.values()))
        dismissals = [dismissal_of(workspace.store, state, finding, reason.strip()) for finding in chosen.values()]
        files = [own_file(repo), *([repo.root / SHARED_FILE] if share else [])]
        if any(file.resolve() != file.parent.parent.resolve() / file.parent.name / file.name for file in files):
            raise UsageError(f"{SHARED_FILE} leads through a symbolic link; replace it with a plain file")
        contents = {f: append_dismissals(f.read_bytes() if f.exists() else b"", dismissals, str(f)) for f in files}
        for file, content in contents.items():
            write_atomically(file, content)
        state.dismissals += dismissals
        apply_dismissals(workspace.store, state)
        attest(workspace, state)
    shared = f" Commit {SHARED_FILE}: it counts for others once it is in their base." if share else ""
    standing = f"The verdict is now {mode_of(state).verdict(state).name}"
    if stale:
        standing = f"The code has changed since; `bugbot {state.mode}` checks what you have now"
    say(f"Dismissed {count(len(chosen), 'finding')}. {standing}.{shared}")
