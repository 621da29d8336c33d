from pathlib import Path
from typing import Any

import click

from bugbot.cli.main import repository
from bugbot.cli.options import agent_options, report_options, repository_path
from bugbot.cli.running import carry_out, deliver, place_order
from bugbot.errors import UsageError
from bugbot.state.model import Request, State
from bugbot.text import digest
from bugbot.workspace import Workspace


@click.command("probe")
@click.argument("path", type=click.Path())
@agent_options
@report_options
def command(path: str, form: str, output: Path | None, **flags: Any) -> int:
    """Hunt for bugs in one Python or JavaScript module, and write tests for it.

    Rounds go on until coverage and findings stop growing. `bugbot apply` then adds the test file.
    Exits 0 on NO_FINDINGS, 1 on BUGS_FOUND, 2 on bad input and 3 on INCOMPLETE.
    """
    repo = repository()
    module = repository_path(repo, path)
    if not (repo.root / module).is_file():
        what = "a folder" if (repo.root / module).is_dir() else "not a file"
        raise UsageError(f"{path} is {what}; name one module, such as src/prices.py")
    request = Request(whole=True, paths=[module], fix=True, topic=module, label=digest(module, length=6))
    order = place_order(repo, request, flags, output, mode="probe")
    return deliver(*carry_out(order, refuse_unfit_module), form, output)


def refuse_unfit_module(workspace: Workspace, state: State) -> None:
    from bugbot.probe.measuring import LANGUAGES

    module = state.request.topic
    toolchain = workspace.bench.toolchain_of(module)
    if toolchain is None or toolchain.name not in LANGUAGES:
        raise UsageError(f"{module} is not Python, JavaScript or TypeScript; `bugbot review --all` takes any language")
    file = next((file for file in state.files if file.path == module), None)
    if file is None or file.skipped:
        why = file.skipped if file else "ignored by git"
        raise UsageError(f"{module} is left out of reviews ({why}); name a module of the project's own source")
