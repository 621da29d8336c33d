"""Sets up a released package without its tests for `bugbot probe`, and scores the test file that comes of it.

python benchmarks/probe/bench.py setup DIR
bugbot -C DIR probe isodate/duration.py
bugbot -C DIR apply
python benchmarks/probe/bench.py score DIR

Scoring runs the model-written tests outside the sandbox: read them first, or use a throwaway machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TOOLS = ["pytest==9.2.0", "coverage==7.18.1", "mutmut==3.10.0"]
TARGETS = {"branches": 0.9, "mutants": 0.8}


def run(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def setup(folder: Path, requirement: str, package: str) -> None:
    folder.mkdir(parents=True)
    run(folder, sys.executable, "-m", "venv", ".venv")
    pip = [folder / ".venv/bin/python", "-m", "pip", "install", "--quiet"]
    run(folder, *pip, *TOOLS)
    with tempfile.TemporaryDirectory() as download:
        run(folder, *pip, "--no-deps", "--no-compile", "--target", download, requirement)
        shutil.copytree(Path(download) / package, folder / package, ignore=shutil.ignore_patterns("test*"))
    (folder / ".gitignore").write_text(".venv/\n__pycache__/\n")
    (folder / "pytest.ini").write_text("[pytest]\n")
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "add", "--all")
    identity = ["-c", "user.name=bugbot benchmark", "-c", "user.email=benchmark@bugbot.invalid"]
    run(folder, "git", *identity, "commit", "--quiet", "--no-gpg-sign", "-m", f"Add {requirement}")


def score(folder: Path, module: str, package: str) -> bool:
    if not list(folder.glob("tests/test_*.py")):
        sys.exit(f"{folder} has no tests; run `bugbot -C {folder} apply` first")
    tools = folder / ".venv/bin"
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        for part in (package, "tests"):
            shutil.copytree(folder / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        print(run(copy, tools / "coverage", "run", "--branch", "-m", "pytest", "-q", "tests").splitlines()[-1])
        totals = json.loads(run(copy, tools / "coverage", "json", "-q", "-o", "-", module))["totals"]
        (copy / "setup.cfg").write_text(f"[mutmut]\nsource_paths={package}\nonly_mutate={module}\n")
        run(copy, tools / "mutmut", "run", "--max-children", str(os.cpu_count()))
        rows = [row.strip().split(": ") for row in run(copy, tools / "mutmut", "results", "--all", "true").splitlines()]
    outcomes = Counter(row[1] for row in rows if len(row) == 2)
    figures = {
        "branches": (totals["covered_branches"], totals["num_branches"]),
        "mutants": (outcomes["killed"] + outcomes["timeout"], outcomes.total()),
    }
    print(f"statements: {totals['covered_lines']} of {totals['num_statements']}")
    for what, (reached, total) in figures.items():
        print(f"{what}: {reached} of {total} ({reached / total:.1%}; the target is {TARGETS[what]:.0%})")
    print(f"mutmut: {dict(outcomes)}")
    return all(reached / total >= TARGETS[what] for what, (reached, total) in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["setup", "score"])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--requirement", default="isodate==0.7.2")
    parser.add_argument("--module", default="isodate/duration.py")
    options = parser.parse_args()
    package = options.module.partition("/")[0]
    if options.action == "setup":
        setup(options.folder, options.requirement, package)
    else:
        sys.exit(0 if score(options.folder, options.module, package) else 1)


if __name__ == "__main__":
    main()
