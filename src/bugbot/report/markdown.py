"""`--format markdown`: a comment for a pull request.

Every word from a model or the repository is inside code, the one place where GitHub makes no mention, link, image or
HTML of it. The caps keep the longest comment under GitHub's 65,536 characters.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bugbot.report.model import FindingRow, Report
from bugbot.report.places import lines_in_shown_tree
from bugbot.report.shared import facts, standing_of_proof, tally, unchecked
from bugbot.report.text import fit, group_of, tests_line, work_line
from bugbot.text import count
from bugbot.workspace import Workspace

IN_DETAIL = 5
IN_BRIEF = 15
MAX_REMARKS = 5
SIGNS = {"ALL_CLEAN": "✅", "NO_FINDINGS": "☑️", "BUGS_FOUND": "❌", "INCOMPLETE": "⚠️"}


def render(report: Report, workspace: Workspace) -> str:
    lines = lines_in_shown_tree(workspace.store, workspace.run.load())
    parts = [
        f"## {SIGNS[report.verdict]} bugbot {report.mode}: {report.verdict}",
        scope(report),
        *remarks("**Not everything was checked:**", unchecked(report)),
        *findings([row for row in report.findings if row.blocking], lines),
        *(part for label, items in report.remarks.items() for part in remarks(f"{label}:", items)),
        *remarks("Notes:", report.notes),
        "\n".join(f"- {label}: {text}" for label, text in totals(report).items() if text),
    ]
    return "\n\n".join(filter(None, parts))


def fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str, room: int = 200) -> str:
    line = fit(text, room) or " "
    fence, gap = fence_for(line, 1), " " * ("`" in line)
    return f"{fence}{gap}{line}{gap}{fence}"


def scope(report: Report) -> str:
    files = count(sum(file.status != "skipped" for file in report.files), "file")
    label = report.base["label"]
    against = f" against {code(label, 80)} ({report.base['commit'][:7] or 'empty'})" if label else ""
    parts = [report.summary and code(report.summary, 400), tally(report) and f"**{tally(report)}**"]
    return " · ".join(filter(None, [*parts, f"{files}{against}" * bool(report.files)]))


def remarks(heading: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {code(item, 300)}" for item in items[:MAX_REMARKS]]
    lines += [f"- and {len(items) - MAX_REMARKS} more"] * (len(items) > MAX_REMARKS)
    return [heading, "\n".join(lines)] if items else []


def findings(rows: Sequence[FindingRow], lines: dict[str, int]) -> Iterator[str]:
    def place(row: FindingRow) -> str:
        return code(f"{row.file[-100:]}:{lines.get(row.id, row.line)}", 120)

    for row in rows[:IN_DETAIL]:
        marks = [standing_of_proof(row), count(row.votes, "vote") * (row.votes > 1), "fix waiting" * bool(row.fix)]
        yield f"**{row.priority}** {place(row)} · {', '.join(filter(None, marks))} · {code(row.id, 20)}"
        body = "\n".join([fit(row.title, 200), *(f"{label:<6}{fit(text, 240)}" for label, text in facts(row).items())])
        yield f"{fence_for(body, 3)}text\n{body}\n{fence_for(body, 3)}"
    if rest := rows[IN_DETAIL:]:
        listed = [f"- **{row.priority}** {place(row)} {code(row.title, 120)}" for row in rest[:IN_BRIEF]]
        listed += [f"- and {len(rest) - IN_BRIEF} more, which the HTML report lists"] * (len(rest) > IN_BRIEF)
        yield from (f"<details><summary>{len(rest)} more that block</summary>", "\n".join(listed), "</details>")


def totals(report: Report) -> dict[str, str]:
    others = Counter(group_of(row) for row in report.findings if not row.blocking)
    skipped = Counter(file.reason for file in report.files if file.status == "skipped")
    branch = report.branch
    return {
        "Not blocking": ", ".join(f"{number} {group}" for group, number in others.items()),
        "Fixed": f"{count(branch.fixes, 'fix', 'fixes')} on {code(branch.name)}" if branch else "",
        "Skipped": ", ".join(f"{number} {code(reason, 60)}" for reason, number in skipped.most_common(12)),
        "Tests": tests_line(report),
        "Work": work_line(report),
    }
