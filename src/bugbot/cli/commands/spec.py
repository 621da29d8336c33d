from pathlib import Path
from typing import Any

import click

from bugbot.cli.main import folder, repository
from bugbot.cli.options import agent_options, report_options, repository_path
from bugbot.cli.running import carry_out, deliver, place_order
from bugbot.errors import UsageError
from bugbot.spec.document import MAX_BYTES, WANTED, no_api, outline
from bugbot.state.model import Request


@click.command("spec")
@click.argument("file", type=click.Path(readable=False))
@click.option("--seed", type=int, default=0, metavar="N", help="Seed for the search. Another seed makes a new model.")
@agent_options
@report_options
def command(file: str, seed: int, form: str, output: Path | None, **flags: Any) -> int:
    """Attack an API design, in Markdown or OpenAPI, by running a model of it.

    Exits 0 when no flaw is found in the model, 1 on BUGS_FOUND, 2 on bad input and 3 on INCOMPLETE.
    """
    from bugbot.spec.start import prepare

    source = folder() / file
    if not source.is_file():
        raise UsageError(f"{file} {'is not a file' if source.exists() else 'does not exist'}; {WANTED}")
    if output == source.resolve():
        raise UsageError("--output would overwrite the spec; name another file")
    with source.open("rb") as opened:
        outline(file, opened.read(MAX_BYTES + 1))
    repo = repository()
    path = repository_path(repo, source.resolve())
    request = Request(whole=True, paths=[path], topic=path, seed=seed)
    workspace, report = carry_out(place_order(repo, request, flags, output, mode="spec"), prepare)
    if why := report.work.get("no_api"):
        raise no_api(file, why.rstrip("."))
    return deliver(workspace, report, form, output)
