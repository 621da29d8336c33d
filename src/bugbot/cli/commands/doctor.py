import click

from bugbot.cli.main import repository
from bugbot.cli.running import say
from bugbot.drivers import agent_status, resolve_agent
from bugbot.errors import EXIT_INCOMPLETE
from bugbot.review.prepassing import sandbox_name
from bugbot.review.start import check_request, snapshot_for
from bugbot.state.model import Request
from bugbot.text import plain
from bugbot.workspace import Workspace


@click.command("doctor")
@click.option("--base", metavar="REF", help="As for review.")
def command(base: str | None) -> int:
    """Check what a review needs here, and propose settings. Exits 3 if something is in the way."""
    order = check_request(repository(), Request(base=base), {})
    workspace = Workspace(order.run)
    workspace.config = order.settings.config
    tree = snapshot_for(workspace.store, order.request).tree
    folder = workspace.exports.path(tree)
    changes = workspace.store.changes(workspace.repo.tree(order.base.commit), tree)
    problems = workspace.bench.check(
        folder, [change.path for change in changes] or list(workspace.store.entries(tree))[:200]
    )
    if resolve_agent(workspace.config.agent) == "none":
        problems.append(
            "No agent is logged in, so `bugbot review` runs only the pre-pass. Log in, or use --agent host."
        )
    rows = {
        "base": [f"{order.base.label} ({order.base.commit[:10]})"],
        "settings": [f"{len(order.settings.angles)} angles, {len(order.settings.standards)} standards"],
        "agents": agent_status(),
        "sandbox": [sandbox_name(workspace) or "none"],
        "project": workspace.bench.advice(folder),
        "problems": problems or ["none; `bugbot review --agent none` also runs the tests"],
    }
    for label, lines in rows.items():
        for number, line in enumerate(lines):
            say(plain(f"{'' if number else label:<10}{line}"))
    return EXIT_INCOMPLETE if problems else 0
