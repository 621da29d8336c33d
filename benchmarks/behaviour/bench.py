"""Runs `bugbot review --agent none` on the Python cases, and tries each difference's proof on the fixed release.

python benchmarks/behaviour/bench.py DIR [CASE...]

Cases are built in DIR once. A proof that passes on the fixed release shows something that the maintainers took back;
whether that is the case's known bug has to be read from the lines printed.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bugbot.change.git import Repository
from bugbot.state.store import Run
from bugbot.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1] / "review"))
from cases import CASES, Case


def review(repo: Path) -> tuple[Workspace, float]:
    """Stops when the behaviour diff has ended, since the project's whole test suite may take minutes more."""
    shutil.rmtree(repo / ".git/bugbot", ignore_errors=True)
    command = [sys.executable, "-m", "bugbot", "-C", str(repo), "review", "--agent", "none"]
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
    if not repo.exists():
        case.build(repo)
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


def main(folder: str, *names: str) -> None:
    cases = [Case.load(name) for name in names or sorted(path.name for path in CASES.iterdir())]
    results = [measure(case, Path(folder, case.folder.name).resolve()) for case in cases if case.ecosystem != "npm"]
    print(f"\n{sum(results)} of {len(results)} cases have a difference that the fixed release mends")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
