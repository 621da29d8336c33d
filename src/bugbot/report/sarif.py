"""`--format sarif`: SARIF 2.1.0, with a result for each finding that the code still has."""

import json
from collections import Counter
from typing import Any
from urllib.parse import quote

from bugbot import __version__
from bugbot.change.hunks import split_lines
from bugbot.change.objects import ObjectStore
from bugbot.report.model import FindingRow, Report
from bugbot.report.places import lines_in_shown_tree, shown_tree
from bugbot.report.shared import facts, unchecked
from bugbot.state.findings import FROM_PREPASS
from bugbot.text import digest, plain
from bugbot.workspace import Workspace

Json = dict[str, Any]
# The rule is part of a result's identity, so it cannot be the angle: another run may get there from another one.
RULES = {
    "bug": ("Bug", "An agent found a bug.", "`bugbot show ID` prints the evidence, and `bugbot replay ID` runs it."),
    "lint": ("Linter finding", "A linter reports something that base did not have.", "Mend the line that is named."),
    "tests": ("Failing test", "A test fails that did not fail on base.", "Mend the code, or the test if it is wrong."),
    "incomplete": ("Incomplete run", "Something was not checked.", "Mend the cause, and run the same command again."),
}


def render(report: Report, workspace: Workspace) -> str:
    state = workspace.run.load()
    lines = lines_in_shown_tree(workspace.store, state)
    prints = fingerprints(report, workspace.store, shown_tree(state), lines)
    results = [result(row, lines.get(row.id), prints[row.id]) for row in report.findings if is_present(row)]
    gaps = unchecked(report)
    notes = [*report.notes, *(f"{label}: {item}" for label, items in report.remarks.items() for item in items)]
    invocation = {
        "executionSuccessful": not gaps,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": [
            {"level": level, "message": message(text)}
            for level, texts in (("error", gaps), ("note", notes))
            for text in texts
        ],
    }
    run = {
        "tool": {"driver": {"name": "bugbot", "semanticVersion": __version__, "rules": list(map(rule, RULES))}},
        "invocations": [invocation],
        "results": results + ([incomplete(report, gaps)] if gaps else []),
        "properties": {"mode": report.mode, "verdict": report.verdict},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def is_present(row: FindingRow) -> bool:
    return row.blocking or row.status == "open"


def rule_of(row: FindingRow) -> str:
    return row.source if row.source in FROM_PREPASS else "bug"


def rule(name: str) -> Json:
    short, full, advice = ({"text": text} for text in RULES[name])
    return {"id": name, "shortDescription": short, "fullDescription": full, "help": advice}


def fingerprints(report: Report, store: ObjectStore, tree: str, lines: dict[str, int]) -> dict[str, str]:
    """From the code that is blamed, and neither its line number nor a model's words."""
    found = {}
    repeats: Counter[str] = Counter()
    # Fixed findings keep their number, so that one on the same line does not inherit it.
    rows = [row for row in report.findings if is_present(row) or row.status in ("fixed", "dismissed")]
    for row in sorted(rows, key=lambda row: (row.round, row.line, row.id)):
        line = lines.get(row.id, 0)
        text = split_lines(store.read_path(tree, row.file) or b"")[line - 1 : line] if line else []
        place = digest(rule_of(row), row.file, row.function, *"".join(text).split())
        repeats[place] += 1
        found[row.id] = f"{place}:{repeats[place]}"
    return found


def message(text: str) -> Json:
    """SARIF reads braces as placeholders, and [words](target) as a link."""
    return {"text": plain(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def location(path: str, line: int | None) -> Json:
    """A model may name a path outside the repository, which a viewer must not be sent to."""
    inside = "/".join(part for part in path.split("/") if part not in ("", ".", "..")) or "."
    artifact = {"uri": quote(inside), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def result(row: FindingRow, line: int | None, fingerprint: str) -> Json:
    evidence = "\n".join(f"{label}: {text}" for label, text in facts(row).items() if label != "why")
    names = ("id", "priority", "severity", "confidence", "votes", "outcome", "angle", "blocking", "fix")
    return {
        "ruleId": rule_of(row),
        "level": "note" if not row.blocking else "error" if row.priority == "CRITICAL" else "warning",
        "message": message("\n\n".join(filter(None, [row.title, row.detail, evidence]))),
        "locations": [location(row.file, line)],
        "partialFingerprints": {"bugbot/v1": fingerprint},
        "properties": {name: getattr(row, name) for name in names},
    }


def incomplete(report: Report, gaps: list[str]) -> Json:
    """Many viewers show nothing but results, and those only if they have a location."""
    files = sorted(report.files, key=lambda file: ("pending", "reviewed", "skipped").index(file.status))
    return {
        "ruleId": "incomplete",
        "level": "error",
        "message": message(f"Not everything was checked: {'; '.join(gaps)}"),
        "locations": [location(files[0].path if files else ".", None)],
        "partialFingerprints": {"bugbot/v1": "incomplete"},
    }
