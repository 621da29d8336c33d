"""What can be scored by running code. Nothing here asks a model."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from cases import Case

from bugbot.change.git import Repository
from bugbot.report.model import build_report
from bugbot.review.proofs import rerun
from bugbot.state.model import State
from bugbot.state.store import NoRun, Run
from bugbot.workspace import Workspace


def score(case: Case, repo: Path) -> dict[str, Any]:
    left = case.left(repo)
    result: dict[str, Any] = {"case": case.folder.name, "known": len(case.known), "left_in_working_tree": left}
    if scripts := sorted((repo / ".git/plain-scripts").glob("*")):
        result["plain"] = score_scripts(case, repo, scripts)
    try:
        workspace = Workspace(Run.latest(Repository.find(repo)))
    except NoRun:
        return result
    state = workspace.run.load()
    report = build_report(workspace, state)
    listed = [row for row in report.findings if row.source == "hunter" and row.status in ("open", "fixed")]
    return result | {
        "verdict": report.verdict,
        "branch": report.branch and {"fixes": report.branch.fixes, "clean": report.branch.clean},
        "causes": len(listed),
        "statuses": Counter(row.status for row in report.findings if row.source == "hunter"),
        "reports": sum(len(finding.claims) for finding in state.findings.values()),
        "proofs_written": len({finding.proof.blob for finding in state.findings.values() if finding.proof}),
        "proofs_that_the_fixed_release_passes": mended_upstream(case, workspace, state),
        "usage": report.usage,
    }


def mended_upstream(case: Case, workspace: Workspace, state: State) -> list[str]:
    """The proved findings whose proof passes on the release that fixed the known bug."""
    with tempfile.TemporaryDirectory() as scratch:
        case.lay_out(case.fixed, Path(scratch))
        elsewhere = {"GIT_DIR": str(workspace.repo.git_dir), "GIT_WORK_TREE": scratch}
        elsewhere["GIT_INDEX_FILE"] = f"{scratch}/.git"  # a name that git never adds
        workspace.store.git("-C", scratch, "add", "--all", "--force", env=elsewhere)
        fixed = workspace.store.create("write-tree", env=elsewhere)
    return [
        f"{finding.file}:{finding.line} {finding.title}"
        for finding in state.causes
        if finding.proof and finding.reproduced and finding.status in ("open", "fixed")
        if rerun(workspace, fixed, finding.proof).status == "passed"
    ]


def score_scripts(case: Case, repo: Path, scripts: list[Path]) -> dict[str, Any]:
    """A plain review's scripts. One that fails now and passed on the untouched change shows a regression made
    by a fix."""
    failing = [script for script in scripts if not case.passes(script, repo)]
    with tempfile.TemporaryDirectory() as scratch:
        case.build(original := Path(scratch, "repo"))
        made_by_fixes = [script.name for script in failing if case.passes(script, original)]
    return {"scripts": len(scripts), "failing": [script.name for script in failing], "made_by_fixes": made_by_fixes}
