"""Putting fixes on top of head, and finding out by execution which of them stand."""

import os
from collections.abc import Sequence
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


class Trial:
    """Works on the `Fix` records that it is given: their changes, and why they were turned down."""

    def __init__(self, workspace: Workspace, state: State) -> None:
        self.workspace = workspace
        self.state = state
        self._failures: dict[tuple[str, str], str] = {}

    def sift(self, fixes: Sequence[Fix]) -> tuple[list[Fix], str]:
        """The fixes that stand together, and their tree. The cheap checks thin the field before any test runs."""
        ordered = sorted(fixes, key=lambda fix: not fix.edits)  # one without edits relies on the others
        kept = [fix for fix in ordered if not self.turn_down(fix, self.out_of_scope(fix))]
        while True:  # what is left may have relied on a fix that fell
            standing = self.bisect([], self.proving(self.fitting(kept)))
            if len(standing) == len(kept):
                return standing, self.build(standing)
            kept = standing

    def turn_down(self, fix: Fix, reason: str) -> bool:
        if reason:
            # It is no strike to fall with a neighbour that it may have relied on, or to be left undone among others.
            neighbours = [other for other in self.state.fixes if other.task == fix.task and other is not fix]
            fallen = any(other.edits and other.status in ("rejected", "dropped") for other in neighbours)
            fix.status, fix.reason = "dropped" if fallen or (neighbours and not fix.edits) else "rejected", reason
        return bool(reason)

    def fitting(self, fixes: Sequence[Fix]) -> list[Fix]:
        """Those whose edits still fit after the ones before them. Losing that race is no fault of a fix."""
        kept: list[Fix] = []
        for fix in fixes:
            try:
                apply_edits(self.workspace.store, self.state.head, [edit for f in [*kept, fix] for edit in f.edits])
                kept.append(fix)
            except Conflict as conflict:
                fix.status, fix.reason = "dropped", f"it conflicts with another fix: {conflict}"
        return kept

    def proving(self, fixes: Sequence[Fix]) -> list[Fix]:
        """Those whose proofs pass. One that fails gets a second try without the other failing ones, which may
        be to blame."""
        failing = self.proof_failures(self.build(fixes), self.state.mended_by(fixes))
        kept = self.fitting([fix for fix in fixes if fix.finding not in failing])
        for fix in (fix for fix in fixes if fix.finding in failing):
            if len(self.fitting([*kept, fix])) > len(kept):
                output = self.proof_failure(self.build([*kept, fix]), self.state.findings[fix.finding])
                if not self.turn_down(fix, output and f"its proof fails:\n{output}"):
                    kept.append(fix)
        return kept

    def bisect(self, kept: list[Fix], fixes: Sequence[Fix]) -> list[Fix]:
        """`kept` and those of `fixes` that have no side effects. They are tried together, and halved to find a
        culprit."""
        together = self.fitting([*kept, *fixes])
        added = together[len(kept) :]
        harm = self.side_effects(self.build(together)) if added else ""
        if not harm:
            return together
        if len(added) == 1:
            self.turn_down(added[0], harm)
            return kept
        half = len(added) // 2
        return self.bisect(self.bisect(kept, added[:half]), added[half:])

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

    def out_of_scope(self, fix: Fix) -> str:
        """The scope lock again, on all that the fix changes and with today's settings."""
        entries, frozen = self.workspace.store.entries(self.state.head), frozen_paths(self.state)
        refusals = ((edit.path, refusal(edit.path, self.state.config.scope, entries, frozen)) for edit in fix.edits)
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
