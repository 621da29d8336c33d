import os
import sys

import click

from bugbot.cli.main import repository
from bugbot.errors import EXIT_INCOMPLETE
from bugbot.hook import install as installing
from bugbot.hook.check import check_push, tell
from bugbot.hook.pushed import parse_updates, update_from_pre_commit
from bugbot.text import plain


@click.group("hook")
def command() -> None:
    """Review what you push, with git's pre-push hook."""


@command.command()
def install() -> None:
    """Install the hook for this repository and all its worktrees. Your other hooks still run."""
    click.echo(plain(installing.install(repository())))


@command.command()
def uninstall() -> None:
    """Remove the hook, and put back what was there before."""
    click.echo(plain(installing.uninstall(repository())))


@command.command()
@click.argument("remote", default="origin", envvar="PRE_COMMIT_REMOTE_NAME")
@click.argument("url", default="", envvar="PRE_COMMIT_REMOTE_URL")
@click.option("--pre-commit", is_flag=True, help="Take the ref from pre-commit's variables, not from stdin.")
def run(remote: str, url: str, pre_commit: bool) -> int:
    """Check a push. Takes the arguments and the input that git gives a pre-push hook."""
    if "bugbot" in os.environ.get("SKIP", "").split(","):  # for a hook of the user's own that calls this
        return 0
    code = EXIT_INCOMPLETE
    try:
        updates = [update_from_pre_commit(os.environ)] if pre_commit else parse_updates(sys.stdin.buffer.read())
        code = check_push(repository(), remote, url or remote, updates)
    finally:
        if code:
            tell("the push is blocked. To push without a review: SKIP=bugbot git push")
    return code
