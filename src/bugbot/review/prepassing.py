"""The pre-pass as chores of a run: its results become findings."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bugbot.change.anchor import anchor_at
from bugbot.change.objects import ObjectStore
from bugbot.errors import SandboxError
from bugbot.prepass.results import LintReport, SuiteReport, TestFailure
from bugbot.review.dismissing import STAND_IN, apply_dismissals
from bugbot.review.plan import prepass_key
from bugbot.review.refreshing import free_survivors, refreshed
from bugbot.state.findings import Finding
from bugbot.state.model import Prepass, State
from bugbot.text import count, digest, trim
from bugbot.toolchains.outcomes import headline
from bugbot.workspace import Workspace


def quick_checks(workspace: Workspace) -> None:
    """What must be known before any agent starts: the toolchain works, ruff's hits, and which findings still hold."""
    state = workspace.run.load()
    prepass = state.prepass
    if prepass is None or prepass.key != prepass_key(state):
        prepass = new_prepass(workspace, state)
    findings = refreshed(workspace, state)
    with workspace.run.edit() as state:
        for finding in findings:
            for name in ("file", "line", "blob", "anchor", "tree", "proof", "gone", "rulings"):
                setattr(state.findings[finding.id], name, getattr(finding, name))
        state.prepass = prepass
        record_hits(workspace.store, state, prepass.lint)


def new_prepass(workspace: Workspace, state: State) -> Prepass:
    """In a large repository each of these mostly waits for files to be written, so they go side by side."""
    bench = workspace.bench
    with ThreadPoolExecutor() as pool:
        copying = state.config.agent != "none" and pool.submit(workspace.show_to_agents, state.candidate or state.head)
        head = workspace.exports.path(state.head)
        linting = pool.submit(lint_change, workspace, state, project_linters=False)
        problems = bench.check(head, changed_paths(state))
        if copying:
            copying.result()
    return Prepass(key=prepass_key(state), sandbox=sandbox_name(workspace), problems=problems, lint=linting.result())


def slow_checks(workspace: Workspace) -> None:
    """What runs beside the hunt: the project's own linters and tests."""
    from bugbot.prepass.suite import compare_suites

    state = workspace.run.load()
    report = lint_change(workspace, state, project_linters=True)
    proofs = {file.path for file in state.files if file.skipped == "proof"}
    suite = compare_suites(
        workspace.bench, *both_sides(workspace, state), changed_paths(state), workspace.suite_cache, proofs=proofs
    )
    with workspace.run.edit() as now:
        if now.prepass and now.prepass.key == prepass_key(state):
            now.prepass.lint, now.prepass.suite = report, suite
            record_failures(workspace.store, now, suite)
            record_hits(workspace.store, now, report)


def sandbox_name(workspace: Workspace) -> str:
    try:
        return workspace.bench.sandbox.name
    except SandboxError:
        return ""


def changed_paths(state: State) -> list[str]:
    files = [file for file in state.files if not file.skipped]
    return [file.path for file in files or state.files]


def both_sides(workspace: Workspace, state: State) -> tuple[Path, Path]:
    return workspace.exports.path(state.subject.base_tree), workspace.exports.path(state.head)


def lint_change(workspace: Workspace, state: State, project_linters: bool) -> LintReport:
    from bugbot.prepass.lint import lint

    base, head = both_sides(workspace, state)
    if state.request.whole:
        base = workspace.exports.path(workspace.repo.tree(""))
    paths = [file.path for file in state.files if not file.skipped]
    renamed = {file.path: file.old_path for file in state.files if file.old_path}
    return lint(
        workspace.bench, base, head, paths, renamed, project_linters=project_linters and not state.request.whole
    )


def record_hits(store: ObjectStore, state: State, report: LintReport) -> None:
    found = []
    repeats: Counter[str] = Counter()
    for hit in report.hits:
        finding = located(store, state, "lint", hit.file, hit.line, f"{hit.message} ({hit.tool} {hit.code})")
        identity = digest(hit.file, finding.title, finding.anchor.text if finding.anchor else "")
        repeats[identity] += 1
        finding.id, finding.angle = digest(identity, str(repeats[identity]), length=7), hit.tool
        if not hit.certain:
            finding.severity, finding.claimed = "S1", "C2"
        found.append(finding)
    # A linter that has not run yet on this head cannot have cleared its findings.
    finished = bool(state.prepass and state.prepass.suite is not None)
    replace_findings(
        store, state, found, lambda f: f.source == "lint" and (finished or f.angle in {"ruff", *report.tools})
    )


def record_failures(store: ObjectStore, state: State, suite: SuiteReport) -> None:
    by_file: dict[str, list[TestFailure]] = defaultdict(list)
    for failure in suite.new_failures:
        by_file[failure.file].append(failure)
    found = []
    for path, failures in by_file.items():
        first = failures[0]
        others = f" and {count(len(failures) - 1, 'other test')} fail" if failures[1:] else " fails"
        finding = located(store, state, "tests", path, first.line, first.id.rpartition("::")[2] + others)
        finding.id, finding.angle = digest(*sorted(failure.id for failure in failures), length=7), "tests"
        outputs = (f"{failure.id}\n{trim(failure.output, 1200)}" for failure in failures)
        finding.detail = trim("\n\n".join([headline(first.output), *outputs]), 4000)
        found.append(finding)
    replace_findings(store, state, found, lambda finding: finding.source == "tests" and not suite.problems)


def located(store: ObjectStore, state: State, source: str, path: str, line: int, title: str) -> Finding:
    entry = store.entries(state.head).get(path)
    blob = entry.blob if entry else ""
    return Finding(
        id="",
        source=source,
        round=max(state.round, 1),
        file=path,
        line=line,
        title=" ".join(title.split())[:200],
        severity="S2",
        claimed="C3",
        tree=state.head,
        blob=blob,
        anchor=anchor_at(path, store.read(blob), line),
    )


def replace_findings(
    store: ObjectStore, state: State, found: list[Finding], checked: Callable[[Finding], bool]
) -> None:
    """Record what a check found now. Earlier findings that it has `checked` and no longer finds are gone."""
    present = {finding.id for finding in found}
    in_use = {fix.finding for fix in state.fixes} | {name for task in state.tasks.values() for name in task.findings}
    for finding in list(state.findings.values()):
        if checked(finding) and finding.id not in present:
            finding.gone = True
            if finding.priority == "INFO" and not finding.duplicates and finding.id not in in_use:
                del state.findings[finding.id]
    for finding in found:
        if (known := state.findings.get(finding.id)) and known.source != STAND_IN:
            for name in ("round", "duplicates", "proof", "votes"):
                setattr(finding, name, getattr(known, name))
        state.findings[finding.id] = finding
    free_survivors(state)
    apply_dismissals(store, state)
