"""The `bugbot` command, and how every kind of failure ends."""

import os
import pkgutil
import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path

import click

from bugbot import __version__
from bugbot.change.git import GitError, Repository
from bugbot.cli import commands
from bugbot.errors import EXIT_INCOMPLETE, EXIT_INTERRUPTED, EXIT_USAGE, SandboxError, UsageError
from bugbot.text import did_you_mean, plain


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(names, key=lambda name: (name != "review", name))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = self.list_commands(ctx)
        if cmd_name in known:
            command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
            return command
        if ctx.resilient_parsing:
            return None
        raise UsageError(f"no command {cmd_name!r}{did_you_mean(cmd_name, known)}; see `bugbot --help`")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    envvar="BUGBOT_REPO",
    metavar="DIR",
    help="Work on the repository in DIR.",
)
@click.version_option(__version__)
@click.pass_context
def bugbot(context: click.Context, folder: Path) -> None:
    """Adversarial code review: fresh agents attack a git change until code has validated ALL_CLEAN."""
    context.obj = folder


def folder() -> Path:
    """What -C names, or the current folder."""
    found: Path = click.get_current_context().find_root().obj
    return found


def repository() -> Repository:
    return Repository.find(folder())


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    sys.exit(exit_code())


def exit_code() -> int:
    """Exit codes 0 and 1 are verdicts, so no failure may end in them."""
    try:
        return int(bugbot.main(prog_name="bugbot", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return EXIT_USAGE
    except click.ClickException as error:
        return complain(error.format_message(), EXIT_USAGE)
    except UsageError as error:
        return complain(str(error), EXIT_USAGE)
    except click.Abort:
        return complain("interrupted; nothing is lost, and the same command goes on from here", EXIT_INTERRUPTED)
    except (OSError, GitError, SandboxError) as error:
        return complain(f"{error}; mend that, and the same command goes on from here", EXIT_INCOMPLETE)
    except Exception as error:
        if os.environ.get("BUGBOT_DEBUG"):
            traceback.print_exc()
        return complain(f"internal error: {error!r}; BUGBOT_DEBUG=1 shows where", EXIT_INCOMPLETE)


def complain(message: str, code: int) -> int:
    click.echo(f"bugbot: {plain(' '.join(message.split()))}", err=True)
    return code
