from typing import Any

import click

from bugbot.cli.main import bugbot, folder, repository
from bugbot.errors import UsageError
from bugbot.plugin.driving import Drive

# The plugin may run `drive` without asking, so it must be no way to start a program or to write a file.
NOT_DRIVEN = {"agent_command": "--agent-command", "output": "--output", "form": "--format"}


@click.command("drive", hidden=True, context_settings={"allow_interspersed_args": False})
@click.option("--wait", type=click.FloatRange(0, 540), default=240, metavar="SECONDS", help="How long one call lasts.")
@click.option("--returned", is_flag=True, help="Every subagent has ended.")
@click.option("--stop", is_flag=True, help="End the run. What it has found is kept.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[COMMAND [ARGS]...]")
@click.pass_context
def command(context: click.Context, wait: float, returned: bool, stop: bool, words: tuple[str, ...]) -> int:
    """Run a command such as `review` in short calls, for the Claude Code plugin. Each call says what to do next.

    With a command it starts; without, it goes on. Exits 3 until there is a verdict, and then as the command does.
    """
    drive = Drive(repository(), wait)
    if stop:
        return drive.stop()
    if words:
        driven = bugbot.get_command(context, words[0])
        if not driven or all(option.name != "agent" for option in driven.params):
            raise UsageError(f"only a command that starts agents can be driven; run `bugbot {words[0]}` by itself")
        parsed = driven.make_context(words[0], list(words[1:]), parent=context.parent)
        for name, flag in NOT_DRIVEN.items():
            if parsed.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
                raise UsageError(
                    f"{flag} cannot be used through the plugin; run `bugbot {words[0]}` by itself for that"
                )
        if parsed.params.get("dry_run"):
            code: Any = driven.invoke(parsed)
            return int(code)
        drive.start(folder(), list(words), parsed.params["agent"])
    return drive.go_on(returned)
