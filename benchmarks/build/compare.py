"""`bugbot build` against one plain agent, judged by a blind breaker. Run it with bugbot's own Python."""

import ast
import json
import random
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from string import Template

import click

from bugbot.change.git import Repository, run_git
from bugbot.fix.branch import IDENTITY
from bugbot.settings.config import Config
from bugbot.toolchains.outcomes import headline
from bugbot.toolchains.workbench import Workbench

HERE = Path(__file__).resolve().parent
GOALS = HERE.parents[1] / "examples" / "goals"
SECONDS = 20  # for one input
MOST_PER_CAUSE = 3
folder_argument = click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))


@click.group(help=__doc__)
def compare() -> None:
    pass


@compare.command()
@click.argument("goal", type=click.Choice(sorted(path.stem for path in GOALS.glob("*.md"))))
@folder_argument
def setup(goal: str, folder: Path) -> None:
    """Make FOLDER/ours and FOLDER/plain, and print the plain agent's prompt."""
    if folder.exists():
        raise click.UsageError(f"{folder} exists; name a new folder")
    for side in ("ours", "plain"):
        (folder / side).mkdir(parents=True)
        shutil.copyfile(GOALS / f"{goal}.md", folder / side / "SPEC.md")
        for words in ("init --template= -b main", "add SPEC.md", "commit --no-gpg-sign -m Spec"):
            run_git(folder / side, *words.split(), env=IDENTITY).check_returncode()
    (folder / "goal").write_text(goal)
    click.echo(prompt("plain", folder=folder / "plain"))


@compare.command()
@folder_argument
def blind(folder: Path) -> None:
    """Lay out both implementations as A and B in FOLDER/blind, and print the breaker's prompt."""
    module = read(folder / "goal")
    ours = Repository.find(folder / "ours")
    branches = ours.ask("for-each-ref", "--format=%(refname)", "refs/heads/bugbot").split()
    if len(branches) != 1:
        raise click.UsageError(f"{ours.root} has {len(branches)} side branches, not one; run `bugbot build @SPEC.md`")
    if (folder / "blind").exists():
        raise click.UsageError(f"{folder / 'blind'} exists; remove it to lay them out anew")
    sources = {
        "ours": ours.git("show", f"{branches[0]}:{module}.py").decode(),
        "plain": read(folder / "plain" / f"{module}.py"),
    }
    key = dict(zip("AB", random.sample(list(sources), 2), strict=True))
    for letter, side in key.items():
        (folder / "blind" / letter).mkdir(parents=True)
        (folder / "blind" / letter / f"{module}.py").write_text(without_prose(sources[side]))
    shutil.copyfile(GOALS / f"{module}.md", folder / "blind" / "SPEC.md")
    (folder / "key.json").write_text(json.dumps(key))
    command = shlex.join([sys.executable, str(HERE / "compare.py"), "try", str(folder / "blind")])
    click.echo(prompt("breaker", folder=folder / "blind", module=module, command=command, seconds=SECONDS))


@compare.command("try")
@folder_argument
def try_cases(folder: Path) -> None:
    """For the breaker: run FOLDER/cases.py on A and B."""
    click.echo(json.dumps({letter: failures(folder, letter) for letter in "AB"}, indent=2))


@compare.command()
@folder_argument
def score(folder: Path) -> None:
    """Count the breaker's inputs that fail on each side."""
    key = json.loads(read(folder / "key.json"))
    failed = {side: failures(folder / "blind", letter) for letter, side in key.items()}
    result = {"goal": read(folder / "goal"), "inputs": len(cases_in(folder / "blind"))}
    for side in ("ours", "plain"):
        causes = {cause_of(name) for name in failed[side]}
        result[side] = {"failing_inputs": len(failed[side]), "causes": len(causes), "failures": failed[side]}
    # With no failure on the plain side there is nothing to compare.
    result["at_most_a_quarter"] = 4 * len(failed["ours"]) <= len(failed["plain"]) if failed["plain"] else None
    click.echo(json.dumps(result, indent=2))


def read(file: Path) -> str:
    if not file.is_file():
        raise click.UsageError(f"{file} is missing; the step that writes it comes first")
    return file.read_text()


def prompt(name: str, **values: object) -> str:
    return Template(read(HERE / f"{name}.md")).substitute(values).strip()


def without_prose(source: str) -> str:
    """Comments, docstrings and layout could tell who wrote it."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree) + "\n"


def cause_of(name: str) -> str:
    return name.partition("__")[0]


def cases_in(folder: Path) -> list[str]:
    body = ast.parse(read(folder / "cases.py")).body
    names = sorted({node.name for node in body if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")})
    causes = [cause_of(name) for name in names]
    if crowded := {cause for cause in causes if causes.count(cause) > MOST_PER_CAUSE}:
        raise click.UsageError(f"more than {MOST_PER_CAUSE} inputs for {', '.join(sorted(crowded))}; remove some")
    return names


def failures(folder: Path, letter: str) -> dict[str, str]:
    """Each input runs in a sandbox of its own, so that a hang or a crash counts once."""
    names = cases_in(folder)
    files = {"cases.py": (folder / "cases.py").read_bytes()}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench(folder / letter, Path(scratch), Config(proof_seconds=SECONDS))

        def failure(code: str) -> str:
            result = bench.shell(folder / letter, f"python -c {shlex.quote(code)}", files, [])
            return "timed out" if result.timed_out else headline(result.output) if result.exit_code else ""

        if why := failure("import cases"):
            raise click.UsageError(f"cases.py does not load with {letter}: {why}")
        return {name: why for name in names if (why := failure(f"import cases; cases.{name}()"))}


if __name__ == "__main__":
    compare()
