"""Putting fixes on top of head, and finding out by execution which of them stand."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from bugbot.change.hunks import find_hunks, size_of
from bugbot.change.objects import Change
from bugbot.fix.edits import Conflict, apply_edits, as_changes
from bugbot.fix.scope import refusal
from bugbot.review.proofs import rerun
from bugbot.state.findings import Finding
from bugbot.state.model import Fix, State
from bugbot.text import some, trim
from bugbot.workspace import Workspace

Objection = Callable[[str, Sequence[Fix]], str]


class Trial:
    """Works on the `Fix` records that it is given: their changes, and why they were turned down."""

    def __init__(self, workspace: Workspace, state: State) -> None:
        self.workspace = workspace
        self.state = state
        self._failures: dict[tuple[str, str], str] = {}

    def sift(self, fixes: Sequence[Fix]) -> tuple[list[Fix], str]:
        """The fixes that stand together, and their tree. Proofs are quick, so they thin the field before tests run."""
        ordered = sorted(fixes, key=lambda fix: not fix.edits)  # one without edits relies on the others
        kept = self.bisect([], self.bisect([], ordered, self.failing_proofs), self.any_harm)
        return kept, self.build(kept)

    def bisect(self, kept: list[Fix], fixes: Sequence[Fix], objection: Objection) -> list[Fix]:
        if not fixes:
            return kept
        together = [*kept, *fixes]
        try:
            reason, conflict = objection(self.build(together), together), False
        except Conflict as error:
            reason, conflict = f"it conflicts with another fix: {error}", True
        if not reason:
            return together
        if len(fixes) == 1:
            fixes[0].status, fixes[0].reason = "dropped" if conflict else "rejected", reason
            return kept
        half = len(fixes) // 2
        return self.bisect(self.bisect(kept, fixes[:half], objection), fixes[half:], objection)

    def build(self, fixes: Sequence[Fix]) -> str:
        store, tree = self.workspace.store, self.state.head
        for fix in fixes:
            edited = as_changes(store, tree, apply_edits(store, tree, fix.edits))
            fix.changes = edited + [c for f in self.state.mended_by([fix]) for c in self.regression_test(tree, f)]
            pairs = [(c.before.blob if c.before else "", c.after.blob if c.after else "") for c in edited]
            fix.size = sum(map(size_of, find_hunks(store, pairs).values()))
            tree = store.with_entries(tree, {change.path: change.after for change in fix.changes})
        return tree

    def regression_test(self, tree: str, finding: Finding) -> list[Change]:
        """The proof as a file of the repository. `scope.allow` is for fixers; a denied place gets no test."""
        store, proof = self.workspace.store, finding.proof
        if proof is None or not finding.reproduced:
            return []
        entries, path = store.entries(tree), proof.path
        if path in entries and entries[path].blob != proof.blob:
            path = self.workspace.bench.place_proof(
                self.workspace.exports.path(self.state.head),
                path.rpartition("/")[2].replace(".", f"_{finding.id}.", 1),
                finding.file,
            )
        if path in entries or refusal(path, replace(self.state.config.scope, allow=[]), entries, ()):
            return []
        return as_changes(store, tree, {path: self.workspace.run.evidence(proof.evidence).source.encode()})

    def proof_failure(self, tree: str, finding: Finding) -> str:
        """The output of a finding's proof if it does not pass on `tree`."""
        if finding.proof is None or not finding.reproduced:
            return ""
        if (tree, finding.id) not in self._failures:
            run = rerun(self.workspace, tree, finding.proof)
            self._failures[tree, finding.id] = "" if run.status == "passed" else trim(run.output, 1500) or run.status
        return self._failures[tree, finding.id]

    def proof_failures(self, tree: str, findings: Sequence[Finding]) -> dict[str, str]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outputs = pool.map(lambda finding: self.proof_failure(tree, finding), findings)
        return {finding.id: output for finding, output in zip(findings, outputs, strict=True) if output}

    def failing_proofs(self, tree: str, fixes: Sequence[Fix]) -> str:
        failures = self.proof_failures(tree, self.state.mended_by(fixes))
        return next((f"the proof of {name} fails:\n{output}" for name, output in failures.items()), "")

    def any_harm(self, tree: str, fixes: Sequence[Fix]) -> str:
        return self.out_of_scope(fixes) or self.failing_proofs(tree, fixes) or self.side_effects(tree)

    def out_of_scope(self, fixes: Sequence[Fix]) -> str:
        """The scope lock again, on what was really changed and with today's settings."""
        entries = self.workspace.store.entries(self.state.head)
        paths = {edit.path for fix in fixes for edit in fix.edits}
        refusals = ((path, refusal(path, self.state.config.scope, entries, frozen_paths(self.state))) for path in paths)
        return next((f"it changes {path}, and {why}" for path, why in refusals if why), "")

    def side_effects(self, tree: str) -> str:
        """What `tree` breaks that head has working: earlier fixes, the linter's certain rules, the affected tests."""
        from bugbot.prepass.lint import lint
        from bugbot.prepass.suite import compare_suites

        workspace, state = self.workspace, self.state
        fixed = [finding for finding in state.causes if finding.status == "fixed" and finding.claims]
        for name, output in self.proof_failures(tree, fixed).items():
            return f"it brings back {name} ({state.findings[name].title}):\n{output}"
        paths = [change.path for change in workspace.store.changes(state.head, tree)]
        before, after = workspace.exports.path(state.head), workspace.exports.path(tree)
        for hit in lint(workspace.bench, before, after, paths, {}, project_linters=False).hits:
            if hit.certain:
                return f"{hit.file}:{hit.line}: {hit.message}"
        suite = compare_suites(workspace.bench, before, after, paths, workspace.suite_cache, affected_only=True)
        if suite.new_failures:
            outputs = "\n".join(f"{test.id}\n{trim(test.output, 1200)}" for test in suite.new_failures[:3])
            return f"it breaks {some(test.id for test in suite.new_failures)}:\n{outputs}"
        if suite.removed:
            return f"it removes or skips {some(suite.removed)}"
        ran_before = state.prepass and state.prepass.suite and not state.prepass.suite.problems
        return suite.problems[0] if suite.problems and ran_before else ""


def frozen_paths(state: State) -> set[str]:
    """Where proofs run, and where landed fixes keep them."""
    proofs = [finding.proof for finding in state.findings.values() if finding.proof and finding.reproduced]
    blobs = {proof.blob for proof in proofs}
    kept = {c.path for fix in state.fixes for c in fix.changes if c.after and c.after.blob in blobs}
    return kept | {proof.path for proof in proofs}
