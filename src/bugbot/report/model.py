"""The report as data. `--format json` prints exactly this."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bugbot.agents import add_usage, host_tasks
from bugbot.behaviour.chore import behaviour_notes
from bugbot.change.files import ChangedFile
from bugbot.errors import EXIT_INCOMPLETE
from bugbot.fix.branch import name_for
from bugbot.mode import mode_of
from bugbot.prepass.results import SuiteReport
from bugbot.receipts import receipt_path
from bugbot.report.places import lines_in_shown_tree, shown_tree
from bugbot.review.coverage import in_paths, needs
from bugbot.review.plan import has_code
from bugbot.review.standing import counts, in_view
from bugbot.review.start import TEAM_FOLDER, is_stale
from bugbot.review.verdict import head_is_clean
from bugbot.state.findings import Finding
from bugbot.state.model import Round, State
from bugbot.text import count, some
from bugbot.workspace import Workspace


class GateRow(Struct):
    name: str
    holds: bool
    reasons: list[str]


class FileRow(Struct, omit_defaults=True):
    path: str
    status: str  # reviewed, pending or skipped
    reason: str = ""


class FindingRow(Struct, kw_only=True):
    id: str
    file: str
    line: int
    function: str
    title: str
    detail: str
    input: str
    source: str
    angle: str
    kind: str
    severity: str
    confidence: str
    priority: str
    votes: int
    outcome: str | None
    status: str
    blocking: bool  # open in the user's files, or fixed only on the side branch
    fix: str | None  # "waiting" for apply, or "applied"
    reason: str  # of its dismissal, or of the last ruling
    on_base: str
    on_head: str
    proof: str | None  # the proof's path
    duplicates: list[str]
    round: int


class SideBranch(Struct):
    name: str
    fixes: int
    clean: bool  # every gate holds for it, so `apply` gives ALL_CLEAN


class Report(Struct, kw_only=True):
    mode: str
    verdict: str
    exit_code: int
    summary: str
    stale: bool
    running: bool
    stopped: str
    command: str
    base: dict[str, str]
    tree: str
    gates: list[GateRow]
    files: list[FileRow]
    findings: list[FindingRow]  # the worst first
    branch: SideBranch | None
    tests: SuiteReport | None
    trend: list[Round]
    notes: list[str]
    remarks: dict[str, list[str]]
    work: dict[str, Any]  # the records of a mode other than review
    usage: dict[str, Any]
    tasks: list[dict[str, Any]]  # waiting for the host's agents
    receipt: str | None


def build_report(workspace: Workspace, state: State, looking_back: bool = False) -> Report:
    """A clean verdict on code that has since been edited is reported as INCOMPLETE. `looking_back`: we do not
    own the run."""
    verdict = mode_of(state).verdict(state)
    stale = is_stale(workspace, state)
    outdated = stale and verdict.exit_code == 0
    is_review = state.mode == "review"
    findings = sorted(in_view(state), key=lambda finding: finding.rank) if has_code(state) or not is_review else []
    lines = lines_in_shown_tree(workspace.store, state) if shown_tree(state) != state.head else {}
    rows = [replace(finding_row(state, finding), line=lines.get(finding.id, finding.line)) for finding in findings]
    waiting = state.fixes_with("landed")
    receipt = receipt_path(workspace.repo, state.head, state.subject.base_tree)
    clean = head_is_clean(state) if is_review else verdict.name == "ALL_CLEAN"
    side_branch = name_for(state.subject.branch, state.mode, state.request.label)
    hunts = state.mode in ("review", "build")
    pending = {need.file.path for need in needs(state) if need.why != "again"} if hunts else set()
    return Report(
        mode=state.mode,
        verdict="INCOMPLETE" if outdated else verdict.name,
        exit_code=EXIT_INCOMPLETE if outdated else verdict.exit_code,
        summary=verdict.summary,
        stale=stale,
        running=looking_back and workspace.run.is_running,
        stopped=state.stopped,
        command=state.request.command,
        base={"commit": state.subject.base_commit, "label": "" if state.request.whole else state.subject.base_label},
        tree=state.subject.tree,
        gates=[GateRow(gate.name, gate.holds, gate.reasons) for gate in verdict.gates],
        files=[file_row(state, file, pending) for file in state.files],
        findings=sorted(rows, key=lambda row: not row.blocking),
        branch=SideBranch(side_branch, len(waiting), clean) if waiting else None,
        tests=state.prepass.suite if state.prepass and has_code(state) else None,
        trend=state.rounds,
        notes=notes(state),
        remarks=dict(verdict.remarks),
        work=state.work,
        usage=usage(state),
        tasks=host_tasks(workspace) if state.config.agent == "host" else [],
        receipt=str(receipt) if clean and receipt.exists() else None,
    )


def file_row(state: State, file: ChangedFile, pending: set[str]) -> FileRow:
    skipped = "" if file.path == state.request.topic else file.skipped  # the one file that a run is about
    reason = skipped or ("" if in_paths(state, file.path) else "outside the given paths")
    return FileRow(file.path, "skipped" if reason else "pending" if file.path in pending else "reviewed", reason)


def finding_row(state: State, finding: Finding) -> FindingRow:
    fixes = {fix.status for fix in state.fixes if fix.finding == finding.id}
    proof = finding.proof
    return FindingRow(
        id=finding.id,
        file=finding.file,
        line=finding.line,
        function=finding.anchor.function if finding.anchor else "",
        title=finding.title,
        detail=finding.detail,
        input=finding.input,
        source=finding.source,
        angle=finding.angle,
        kind=finding.kind,
        severity=finding.severity,
        confidence=finding.confidence,
        priority=finding.priority,
        votes=finding.votes,
        outcome=finding.outcome,
        status=finding.status,
        blocking=("landed" in fixes and state.mode != "build") or (finding.status == "open" and counts(state, finding)),
        fix="waiting" if "landed" in fixes else "applied" if "applied" in fixes and finding.gone else None,
        reason=finding.dismissed or (finding.rulings[-1].reason if finding.rulings else ""),
        on_base=proof.on_base if proof else "",
        on_head=proof.on_head if proof else "",
        proof=proof.path if proof else None,
        duplicates=finding.duplicates,
        round=finding.round,
    )


def notes(state: State) -> list[str]:
    found = list(state.notes)
    if not state.request.whole and any(file.path.startswith(TEAM_FOLDER) for file in state.files):
        found.append(f"This change edits {TEAM_FOLDER}; the review used the settings of the base commit.")
    if state.refusals:
        found.append(f"The scope lock refused {count(len(state.refusals), 'edit')}; the last was {state.refusals[-1]}")
    if state.prepass and has_code(state):
        found += [*state.prepass.lint.notes, *behaviour_notes(state)]
        suite = state.prepass.suite
        found += suite.notes if suite else []
        if suite and suite.removed:
            found.append(f"The change removes or skips {count(len(suite.removed), 'test')}: {some(suite.removed, 2)}")
        if suite and suite.flaky:
            found.append(f"Flaky, so not blamed on the change: {some(suite.flaky, 2)}")
    return found


def usage(state: State) -> dict[str, Any]:
    tasks = list(state.tasks.values())
    tokens = add_usage(*(task.usage for task in tasks))
    return {
        "rounds": state.round,
        "agents": sum(task.agents for task in tasks),
        "roles": {
            role: sum(t.agents for t in tasks if t.role == role) for role in dict.fromkeys(t.role for t in tasks)
        },
        "tool_calls": sum(task.calls for task in tasks),
        "bytes_to_agents": sum(task.bytes_to_agent for task in tasks),
        "bytes_from_agents": sum(task.bytes_from_agent for task in tasks),
        "seconds": round(state.seconds, 1),
        **{name: getattr(tokens, name) for name in tokens.__struct_fields__},
    }
