"""Review a real regression, blind, and score the result by running code.

    run.py bugbot CASE DIR [--without PART] [review flags]   build DIR if it is new, review it, score it
    run.py plain CASE DIR [--fix] [--agent-command CMD]      the same with one plain agent
    run.py score CASE DIR                                    score again
    run.py check CASE...                                     each oracle passes, fails, passes

DIR needs a name that does not give the case away. Under `--agent host`, repeat the command until no task waits.
Without --agent-command, `plain` prints the prompt for an agent of your own; `score` follows.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import click
from cases import CASES, Case
from scoring import score

from bugbot.cli.main import exit_code
from bugbot.settings.angles import TRIGGERS, Angle

CASE = click.Choice(sorted(path.name for path in CASES.iterdir()))
FOLDER = click.Path(resolve_path=True, path_type=Path)


@click.group(help=__doc__.replace("\n\n", "\n\n\b\n"))
def main() -> None:
    pass


def built(name: str, repo: Path) -> Case:
    case = Case.load(name)
    if not repo.exists():
        case.build(repo)
    return case


@contextmanager
def switched_off(part: str | None) -> Iterator[None]:
    """The product has no such switches, so they are patched in here."""
    plain = {
        "category": "any",
        "title": "Review",
        "triggers": list(TRIGGERS),
        "attack": "Find any bug.",
        "example": "-",
    }
    patches = {
        "shuffle": {f"bugbot.review.{name}.shuffled": lambda _, items: list(items) for name in ("dealing", "briefs")},
        "angles": {"bugbot.settings.load.load_angles": lambda _: [Angle(id=f"review-{n}", **plain) for n in range(7)]},
        "known": {"bugbot.review.briefs.is_known": lambda *_: False},
    }
    with ExitStack() as stack:
        for target, replacement in patches.get(part or "", {}).items():
            stack.enter_context(mock.patch(target, replacement))
        yield


@main.command("bugbot", context_settings={"ignore_unknown_options": True})
@click.argument("name", type=CASE)
@click.argument("repo", type=FOLDER)
@click.option("--without", type=click.Choice(["shuffle", "angles", "known"]))
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def with_bugbot(name: str, repo: Path, without: str | None, flags: tuple[str, ...]) -> None:
    case = built(name, repo)
    with switched_off(without), mock.patch("sys.argv", ["bugbot", "-C", str(repo), "review", *flags]):
        code = exit_code()
    if code > 1:
        sys.exit(code)
    print(json.dumps(score(case, repo), indent=2))


@main.command()
@click.argument("name", type=CASE)
@click.argument("repo", type=FOLDER)
@click.option("--fix", is_flag=True)
@click.option("--agent-command", help="Gets the prompt on stdin. It needs to run code, and runs outside any sandbox.")
def plain(name: str, repo: Path, fix: bool, agent_command: str | None) -> None:
    case = built(name, repo)
    scripts = repo / ".git/plain-scripts"
    scripts.mkdir(exist_ok=True)
    template = Path(__file__).with_name("plain-fix.md" if fix else "plain-review.md").read_text()
    prompt = template.format(repo=repo, scripts=scripts)
    if agent_command:
        subprocess.run(agent_command, shell=True, cwd=repo, input=prompt, text=True, check=True)
    print(json.dumps(score(case, repo), indent=2) if agent_command else prompt)


@main.command("score")
@click.argument("name", type=CASE)
@click.argument("repo", type=FOLDER)
def score_again(name: str, repo: Path) -> None:
    print(json.dumps(score(Case.load(name), repo), indent=2))


@main.command()
@click.argument("names", type=CASE, nargs=-1, required=True)
def check(names: tuple[str, ...]) -> None:
    sys.exit(not all([Case.load(name).check() for name in names]))  # noqa: C419


if __name__ == "__main__":
    main()
