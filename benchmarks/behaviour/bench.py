"""Runs `bugbot review --agent none` on the Python cases, and tries each difference's proof on the fixed release.

python benchmarks/behaviour/bench.py regressions|refactors DIR [CASE...]

Cases are built in DIR once. A proof that passes on the fixed release shows something that the maintainers took back;
whether that is the case's known bug has to be read from the lines printed.

`refactors` reviews an edit that changes nothing: the case's changed files are reformatted, and each of their functions
gains an unused variable. Every difference shown is then a false one.
"""

import ast
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bugbot.change.classify import is_test
from bugbot.change.git import Repository
from bugbot.state.store import Run
from bugbot.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1] / "review"))
from cases import CASES, Case, run


def review(repo: Path, *flags: str) -> tuple[Workspace, float]:
    """Stops when the behaviour diff has ended, since the project's whole test suite may take minutes more."""
    shutil.rmtree(repo / ".git/bugbot", ignore_errors=True)
    command = [sys.executable, "-m", "bugbot", "-C", str(repo), "review", "--agent", "none", *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        started = 0.0
        for line in process.stderr or ():
            if "behaviour diff" in line:
                started = started or time.monotonic()
            elif started:
                break
        seconds = time.monotonic() - started if started else 0
        process.terminate()
        process.communicate()
    return Workspace(Run.latest(Repository.find(repo))), seconds


def measure(case: Case, repo: Path) -> bool:
    workspace, seconds = review(repo)
    state = workspace.run.load()
    findings = [finding for finding in state.causes if finding.source == "behaviour"]
    notes = " ".join(state.behaviour.notes) if state.behaviour else "It did not run."
    print(f"\n{case.folder.name}: {len(findings)} shown in {seconds:.0f} s. {notes}")
    mended = False
    with tempfile.TemporaryDirectory() as fixed:
        case.lay_out(case.fixed, Path(fixed))
        for finding in findings:
            assert finding.proof
            source = workspace.run.evidence(finding.proof.evidence).source.encode()
            passes = workspace.bench.run_proof(Path(fixed), finding.proof.path, source).status == "passed"
            mended |= passes
            print(f"  {'MENDED' if passes else 'stays '} {finding.file}:{finding.line} {finding.title}", flush=True)
    if mended:
        print(f"  The known bug, in {case.bug['file']}: {case.bug['summary']}")
    return mended


def refactor(case: Case, repo: Path) -> bool:
    for name in run("git", "diff", "--name-only", "--diff-filter=M", "main", "--", "*.py", cwd=repo).split():
        if not is_test(name):
            tree = ast.parse((repo / name).read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    node.body.insert(ast.get_docstring(node) is not None, ast.parse("_unused = None").body[0])
            (repo / name).write_text(ast.unparse(tree))
    try:
        state = review(repo, "--base", "HEAD")[0].run.load()
    finally:
        run("git", "checkout", "--quiet", ".", cwd=repo)
    shown = [finding.title for finding in state.causes if finding.source == "behaviour"]
    assert state.behaviour
    print(f"{case.folder.name}: {len(shown)} shown. {' '.join(state.behaviour.notes)}", *shown, sep="\n  ", flush=True)
    return bool(shown)


def main(action: str, folder: str, *names: str) -> None:
    check, what = ACTIONS[action]
    results = []
    for case in map(Case.load, names or sorted(path.name for path in CASES.iterdir())):
        if case.ecosystem != "npm":
            if not (repo := Path(folder, case.folder.name).resolve()).exists():
                case.build(repo)
            results.append(check(case, repo))
    print(f"\n{sum(results)} of {len(results)} cases show {what}")


ACTIONS = {
    "regressions": (measure, "a difference that the fixed release mends"),
    "refactors": (refactor, "a false difference"),
}

if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 and sys.argv[1] in ACTIONS else sys.exit(__doc__)
