import click

from bugbot.cli.main import repository
from bugbot.cli.options import finding_named
from bugbot.cli.running import say
from bugbot.errors import UsageError
from bugbot.fix.applying import apply_fixes, undo_apply
from bugbot.mode import mode_of
from bugbot.review.attesting import attest
from bugbot.review.start import follow_worktree
from bugbot.state.store import Run
from bugbot.text import count, plain, some
from bugbot.workspace import Workspace


@click.command("apply")
@click.argument("names", nargs=-1, metavar="[ID]...")
@click.option("--undo", is_flag=True, help="Take the last apply out again.")
def command(names: tuple[str, ...], undo: bool) -> None:
    """Bring the fixes into your working tree, all or nothing. Nothing is staged or committed."""
    if undo and names:
        raise UsageError("--undo takes back the whole of the last apply; leave out the ids")
    workspace = Workspace(Run.latest(repository()))
    with workspace.run.owned():
        with workspace.run.edit() as state:
            if undo:
                done, changes = "Took the fixes out of", undo_apply(workspace, state)
            else:
                fixes, changes = apply_fixes(workspace, state, [finding_named(state, name).id for name in names])
                done = f"Applied {count(len(fixes), 'commit')} to"
            follow_worktree(workspace, state)
        attest(workspace, state)
    say(plain(f"{done} {count(len(changes), 'file')}: {some(change.path for change in changes)}"))
    if not undo:
        verdict = mode_of(state).verdict(state)
        standing = verdict.name if verdict.exit_code == 0 else f"`bugbot {state.mode}` checks what you have now"
        say(f"{standing}. `bugbot apply --undo` takes this back.")
