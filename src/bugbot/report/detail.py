"""One finding in full, for `bugbot show`."""

import textwrap
from collections.abc import Iterator

import click

from bugbot.change.context import diff_files
from bugbot.change.hunks import split_lines
from bugbot.fix.diffs import edited_files
from bugbot.report.model import finding_row
from bugbot.report.text import badge, group_of, width
from bugbot.state.findings import Finding
from bugbot.state.model import State
from bugbot.text import count, plain, trim
from bugbot.workspace import Workspace

MARGIN = 3


def section(title: str, body: str) -> str:
    return f"{click.style(plain(title), bold=True)}\n{textwrap.indent(plain(body.rstrip()), '  ')}".rstrip()


def prose(text: str) -> str:
    return "\n".join(textwrap.fill(line, width() - 2, break_on_hyphens=False) for line in text.splitlines())


def describe_finding(workspace: Workspace, state: State, finding: Finding) -> str:
    row = finding_row(state, finding)
    outcome = "reproduced" if finding.reproduced and not row.on_base else row.outcome
    facts = [group_of(row), f"{row.severity} x {row.confidence}", outcome, count(row.votes, "vote"), row.angle]
    head = [
        f"{badge(row)} {plain(row.file)}:{row.line}",
        click.style(plain(row.title), bold=True),
        click.style(plain(", ".join(filter(None, facts))), dim=True),
    ]
    parts = (section(title, body) for title, body in sections(workspace, state, finding) if body)
    return "\n\n".join(["\n".join(head), *parts])


def sections(workspace: Workspace, state: State, finding: Finding) -> Iterator[tuple[str, str]]:
    yield "What goes wrong", prose(finding.detail)
    yield "Input", finding.input
    if finding.anchor and workspace.store.sizes([finding.blob]):
        lines = split_lines(workspace.store.read(finding.blob))
        around = range(max(finding.line - MARGIN, 1), min(finding.line + MARGIN, len(lines)) + 1)
        yield "Code", "\n".join(f"{'>' if n == finding.line else ' '}{n:>5}  {lines[n - 1][:200]}" for n in around)
    if proof := finding.proof:
        evidence = workspace.run.evidence(proof.evidence)
        yield f"Proof: {proof.path} (`bugbot replay {finding.id}` runs it)", evidence.source
        yield "Control: an ordinary use of the feature", evidence.control
        yield "On base", proof.on_base
        yield "On head" if proof.on_base else "Result", trim(evidence.head_output, 2000) or proof.on_head
    yield "Also reported as", "\n".join(f"{name}  {state.findings[name].title}" for name in finding.duplicates)
    rulings = (f"{'Kept' if ruling.keep else 'Set aside'}. {ruling.reason}" for ruling in finding.rulings)
    yield "Judged", prose("\n".join(rulings))
    yield "Dismissed", prose(finding.dismissed)
    for fix in (fix for fix in state.fixes if fix.finding == finding.id):
        reviews = (f"A verifier {'accepts' if r.accept else 'rejects'}: {r.reason}" for r in fix.reviews.values())
        yield f"Fix, {fix.status}", prose("\n".join(filter(None, [fix.summary, fix.reason, *reviews])))
        if fix.status in ("landed", "applied"):
            yield from (
                (diff.heading, "\n".join(diff.blocks)) for diff in diff_files(workspace.store, edited_files(fix))
            )
