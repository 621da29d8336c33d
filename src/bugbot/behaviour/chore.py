"""The behaviour diff as a chore of the review: its differences become findings."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bugbot.behaviour.records import Behaviour
from bugbot.change.anchor import anchor_at
from bugbot.change.classify import is_test
from bugbot.errors import SandboxError
from bugbot.mode import Chore
from bugbot.review.coverage import reviewable
from bugbot.review.dismissing import STAND_IN, apply_dismissals
from bugbot.review.prepassing import both_sides, located
from bugbot.state.findings import BEHAVIOUR, Evidence, Finding, Proof
from bugbot.state.model import State
from bugbot.text import digest, some, trim
from bugbot.workspace import Workspace

if TYPE_CHECKING:
    from bugbot.behaviour.diff import Result
    from bugbot.behaviour.proofs import Exhibit


def behaviour_chores(state: State) -> list[Chore]:
    request, done = state.request, current(state)
    wanted = state.mode == "review" and state.config.behaviour_seconds and not (request.whole or request.quick)
    can_run = state.prepass and not state.prepass.problems and any(f.path.endswith(".py") for f in reviewable(state))
    if not (wanted and can_run) or (done and done.paths in ([], request.paths)):
        return []
    return [Chore("behaviour diff", state.head, compare_behaviour)]


def current(state: State) -> Behaviour | None:
    done = state.behaviour
    return done if done and (done.base_tree, done.head) == (state.subject.base_tree, state.head) else None


def behaviour_notes(state: State) -> list[str]:
    if behaviour_chores(state):
        return ["The behaviour diff has not run on this content."]
    return done.notes if (done := current(state)) else []


def leads_in(state: State, files: Iterable[str]) -> list[str]:
    done = current(state)
    return [f"{file}: {lead}" for file in files for lead in done.leads.get(file, [])] if done else []


def compare_behaviour(workspace: Workspace) -> None:
    from bugbot.behaviour.diff import Result
    from bugbot.toolchains.base import CannotRun

    state = workspace.run.load()
    try:
        result = run_diff(workspace, state)
    except (CannotRun, SandboxError, RecursionError) as error:
        result = Result(notes=[f"The behaviour diff did not run: {error}"])
    findings = [finding_for(workspace, state, exhibit) for exhibit in result.exhibits]
    with workspace.run.edit() as now:
        if now.head != state.head:  # fixes have landed meanwhile, so it runs again
            return
        for finding in replaceable(now):
            del now.findings[finding.id]
        for finding in findings:
            if finding.id not in now.findings or now.findings[finding.id].source == STAND_IN:
                now.findings[finding.id] = finding
        apply_dismissals(workspace.store, now)
        now.behaviour = Behaviour(
            base_tree=state.subject.base_tree,
            head=state.head,
            paths=state.request.paths,
            notes=result.notes,
            leads=dict(result.leads),
        )


def replaceable(state: State) -> list[Finding]:
    """Differences of earlier content that nobody has taken up, or that were set aside for code which is gone."""
    waiting = {name for task in state.tasks_with("waiting", "failed") for name in task.findings}
    return [
        finding
        for finding in state.causes
        if finding.is_unweighed and finding.id not in waiting and not finding.dismissed
        if finding.gone or not finding.rulings
    ]


def run_diff(workspace: Workspace, state: State) -> "Result":
    from bugbot.behaviour.diff import Diff
    from bugbot.toolchains.tree import open_tree

    store, bench = workspace.store, workspace.bench
    base, head = both_sides(workspace, state)
    python = bench.toolchain_of(".py")
    assert python
    files = [file for file in reviewable(state) if file.path.endswith(".py")]
    roots = {file.path: python.project_root(open_tree(head), file.path) for file in files}
    root = Counter(roots.values()).most_common(1)[0][0]
    diff = Diff(bench, base, head, root, state.config.behaviour_seconds)
    left_out = [path for path in roots if roots[path] != root]
    for file in (file for file in files if roots[file.path] == root):
        try:
            versions = store.read(file.base), store.read(file.head)
            if python.is_test(open_tree(base), file.old_path or file.path):
                diff.add_tests(file.path, versions)
            elif file.head and not is_test(file.path):
                diff.add_source(file.path, versions)
        except SyntaxError:
            left_out.append(file.path)

    spent = {finding.id for finding in replaceable(state)}
    earlier = [f for f in state.findings.values() if f.source == BEHAVIOUR and f.id not in spent and not f.gone]
    known = {(f.file, f.anchor.function, f.anchor.code) for f in earlier if f.anchor}

    def is_known(path: str, line: int) -> bool:
        anchor = anchor_at(path, open_tree(head).data(path), line)
        return anchor is not None and (path, anchor.function, anchor.code) in known

    result = diff.run(workspace.repo.home / "hypothesis", is_known)
    if left_out:
        result.notes.append(f"The behaviour diff left out {some(left_out)}: another project, or syntax it cannot read.")
    return result


def finding_for(workspace: Workspace, state: State, exhibit: "Exhibit") -> Finding:
    from bugbot.toolchains.outcomes import headline

    finding = located(
        workspace.store, state, BEHAVIOUR, exhibit.file, exhibit.line, f"Behaviour changed: {exhibit.title}"
    )
    finding.id, finding.angle, finding.severity = digest(exhibit.file, exhibit.source, length=7), BEHAVIOUR, "S1"
    finding.input, finding.detail = trim(exhibit.input, 600), trim(exhibit.detail, 4000)
    finding.proof = Proof(
        outcome="regression",
        path=exhibit.path,
        blob=workspace.store.write(exhibit.source.encode()),
        evidence=workspace.run.save_evidence(Evidence(source=exhibit.source, head_output=exhibit.output)),
        base_tree=state.subject.base_tree,
        on_base="passes",
        on_head=headline(exhibit.output),
    )
    return finding
