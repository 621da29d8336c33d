"""A flaw as one of the usual findings."""

import msgspec

from bugbot.change.anchor import anchor_at
from bugbot.spec.records import Flaw, Work
from bugbot.spec.telling import caller, cited, outcome, story
from bugbot.state.findings import Evidence, Finding, Proof, Severity
from bugbot.state.model import State
from bugbot.text import trim
from bugbot.tools.report import file_finding
from bugbot.workspace import Workspace


def file_flaw(
    workspace: Workspace, state: State, work: Work, flaw: Flaw, title: str, source: str, angle: str, severity: Severity
) -> Finding:
    """The same title on the same line is the same finding, and keeps its first sequence."""
    assert work.summary
    attack = flaw.attack
    evidence = Evidence(
        source="\n".join(msgspec.json.encode(step).decode() for step in attack.steps),
        head_output="\n".join(story(work.summary, attack, flaw.traces)),
    )
    steps = max((trace.steps for trace in flaw.traces), key=len)
    claim = Finding(
        id="",
        source=source,
        round=max(state.round, 1),
        file=work.path,
        line=flaw.lines[0],
        title=" ".join(title.split())[:200],
        input=trim(" → ".join(f"{caller(step)}: {step.call}" for step in steps), 600),
        angle=angle,
        kind="unclear" if attack.unknown or attack.readings else "missing",
        severity=severity,
        claimed="C2",
        tree=state.head,
        blob=work.blob,
        # A spec has no base to compare with, so this is the outcome for "it fails as things stand".
        proof=Proof(
            outcome="pre-existing",
            path="sequence",
            blob="",
            evidence=workspace.run.save_evidence(evidence),
            base_tree=state.subject.base_tree,
            on_base="",
            on_head=outcome(attack, flaw.traces),
        ),
    )
    restate(workspace, work, claim, flaw)
    finding = file_finding(state, claim)
    work.flaws.setdefault(finding.id, flaw)
    return finding


def restate(workspace: Workspace, work: Work, finding: Finding, flaw: Flaw) -> None:
    """Bring the finding's place and text in line with the flaw."""
    finding.line = flaw.lines[0]
    finding.anchor = anchor_at(work.path, workspace.store.read(work.blob), finding.line)
    parts = [flaw.cause, f"Spec: {cited(flaw.lines)}.", at_stake(work, flaw)]
    parts.append(f"Wording that closes the gap: {flaw.wording}" * bool(flaw.wording))
    parts.append(f"The sequence no longer shows it since change {flaw.vanished} to the model." * bool(flaw.vanished))
    finding.detail = "\n".join(filter(None, parts))


def at_stake(work: Work, flaw: Flaw) -> str:
    assert work.summary
    if unknown := work.summary.unknown(flaw.attack.unknown):
        readings = " ".join(f"({choice}) {unknown.readings[choice]}" for choice in flaw.attack.among)
        return f"Left open, {unknown.id}: {unknown.text} {readings}"
    invariant = work.summary.invariant(flaw.attack.invariant)
    assert invariant
    origin = f"{'implied by ' * invariant.implied}{cited(invariant.lines)}"
    return f"Broken invariant, {invariant.id} ({origin}): {invariant.text}"
