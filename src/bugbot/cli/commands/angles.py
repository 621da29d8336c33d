import json
from contextlib import suppress
from itertools import groupby

import click
import msgspec

from bugbot.change.git import Repository
from bugbot.change.target import choose_base
from bugbot.cli.main import repository
from bugbot.errors import UsageError
from bugbot.review.start import team_files
from bugbot.settings.angles import load_angles
from bugbot.text import plain


@click.command("angles")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(form: str) -> None:
    """List the angles of attack, your team's included."""
    files: dict[str, bytes] = {}
    with suppress(UsageError):  # outside a repository there are only the built-in ones
        files = base_team_files(repository())
    angles = load_angles(files)
    if form == "json":
        click.echo(json.dumps(msgspec.to_builtins(angles), indent=2))
        return
    width = max(len(angle.id) for angle in angles)
    for category, members in groupby(angles, key=lambda angle: angle.category):
        click.echo(plain(category))
        for angle in members:
            click.echo(plain(f"  {angle.id:<{width}}  {angle.title}"))


def base_team_files(repo: Repository) -> dict[str, bytes]:
    return team_files(repo, choose_base(repo, repo.commit("HEAD"), repo.branch(), None).commit)
