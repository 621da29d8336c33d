import click

from bugbot.change.target import choose_base, resolve
from bugbot.cli.main import repository
from bugbot.errors import EXIT_INCOMPLETE
from bugbot.receipts import covering_receipt
from bugbot.text import plain


@click.command("verify")
@click.argument("revision", default="HEAD", metavar="[REV]")
@click.option(
    "--base", metavar="REF", help="All since the merge base of REF must be covered.  [default: the target branch]"
)
def command(revision: str, base: str | None) -> int:
    """Check, with no model, that a commit has an ALL_CLEAN receipt. Exits 0 if it has, 3 if not."""
    repo = repository()
    commit = resolve(repo, revision)
    start = choose_base(repo, commit, repo.branch(revision), base)
    if receipt := covering_receipt(repo, commit, start.commit):
        click.echo(
            f"ALL_CLEAN  {commit[:10]} has a receipt from {plain(receipt.written)}, against {receipt.base_commit[:10]}"
        )
        return 0
    click.echo(
        plain(
            f"INCOMPLETE  no receipt covers {commit[:10]} against {start.label}; run `bugbot review --head {revision}`"
        )
    )
    return EXIT_INCOMPLETE
