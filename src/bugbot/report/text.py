"""The report on one screen."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from bugbot.report.model import FindingRow, Report
from bugbot.report.shared import facts, is_said_elsewhere, standing_of_proof, tally
from bugbot.state.findings import BEHAVIOUR, PROVED
from bugbot.text import count, duration, plain, some

IN_DETAIL = 3
IN_BRIEF = 6
MAX_REMARKS = 5
COLOURS = {"ALL_CLEAN": "green", "NO_FINDINGS": "green", "BUGS_FOUND": "red", "INCOMPLETE": "yellow"}
COLOURS |= {"CRITICAL": "red", "HIGH": "yellow", "INFO": "blue"}


def render(report: Report, everything: bool = False) -> str:
    if report.tasks and not everything:  # the caller is an agent in mid-run, and the findings are still being sorted
        return "\n".join([*headline(report), *next_steps(report)])
    parts = [
        headline(report),
        all_findings(report) if everything else worst_findings(report),
        remarks(report, everything),
        next_steps(report),
    ]
    return "\n\n".join(filter(None, map("\n".join, parts)))


def width() -> int:
    return min(max(shutil.get_terminal_size((110, 24)).columns, 60), 140)


def fit(text: str, room: int) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= room else f"{line[: max(room - 1, 0)]}…"


def labelled(label: str, text: str, most: int = 3) -> Iterator[str]:
    lines = textwrap.wrap(fit(text, 2000), width() - 13, max_lines=most, placeholder=" …", break_on_hyphens=False)
    for number, line in enumerate(lines):
        yield click.style(f"{'' if number else label:<13}", dim=True) + line


def headline(report: Report) -> Iterator[str]:
    scope = count(sum(file.status != "skipped" for file in report.files), "file")
    if report.base["label"] and report.base["commit"]:
        scope += f" against {report.base['label']} ({report.base['commit'][:7]})"
    lead = report.summary or ((found := tally(report)) and f"{found} in")
    yield f"{click.style(report.verdict, fg=COLOURS[report.verdict], bold=True)}  {plain(f'{lead} {scope}'.strip())}"
    if report.stale:
        warning = f"This report is stale: the code has changed since. `bugbot {report.mode}` catches up."
        yield click.style(warning, fg="yellow")
    if report.running:
        yield "The run is still going on."


def worst_findings(report: Report) -> Iterator[str]:
    blocking = [row for row in report.findings if row.blocking]
    blocking.sort(key=lambda row: row.fix is not None)  # what still needs the user comes first
    detailed = len(blocking) if len(blocking) <= IN_DETAIL + 1 else IN_DETAIL
    for row in blocking[:detailed]:
        yield from in_detail(row)
    yield from map(in_brief, blocking[detailed : detailed + IN_BRIEF])
    if rest := Counter(row.file for row in blocking[detailed + IN_BRIEF :]):
        places = some(f"{number} in {path}" for path, number in rest.most_common())
        yield fit(f"and {rest.total()} more: {places}", width())
    yield from (in_brief(r) for r in report.findings if (r.source, r.status, r.priority) == (BEHAVIOUR, "open", "INFO"))


def in_detail(row: FindingRow) -> Iterator[str]:
    tags = [standing_of_proof(row), count(row.votes, "vote") * (row.votes > 1), "fix waiting" * (row.fix == "waiting")]
    yield f"{badge(row)} {plain(row.file)}:{row.line}  " + click.style(", ".join(filter(None, tags)), dim=True)
    yield f"  {click.style(fit(row.title, width() - 2), bold=True)}"
    for label, text in facts(row).items():
        yield f"  {click.style(f'{label:<6}', dim=True)}{fit(text, width() - 8)}"


def badge(row: FindingRow) -> str:
    priority = click.style(f"{row.priority:<8}", fg=COLOURS[row.priority], bold=True)
    return f"{priority} {click.style(plain(row.id), fg='cyan')}"


def in_brief(row: FindingRow) -> str:
    place = fit(f"{row.file.rpartition('/')[2]}:{row.line}", 40)
    return f"{badge(row)} {place}  {fit(row.title, width() - len(place) - len(row.id) - 12)}"


def group_of(row: FindingRow) -> str:
    if row.blocking:
        return "fixed on the side branch" if row.fix else "blocking"
    if row.status == "set-aside" and row.outcome in PROVED and row.source != BEHAVIOUR:
        return "proved but set aside"
    if row.status != "open":
        return row.status.replace("-", " ")
    if row.source == "lint":
        return "from linters"
    return "already in base" if row.outcome == "pre-existing" else "minor or unproved"


def all_findings(report: Report) -> Iterator[str]:
    for group in dict.fromkeys(map(group_of, report.findings)):
        yield click.style(group.capitalize(), bold=True)
        for row in (row for row in report.findings if group_of(row) == group):
            yield f"{badge(row)} {plain(row.file)}:{row.line}  {fit(row.title, 200)}"
            if row.reason and row.status in ("set-aside", "dismissed"):
                yield from labelled("", row.reason)
    skipped = [file for file in report.files if file.status != "reviewed"]
    yield from [click.style("Files not reviewed", bold=True)] * bool(skipped)
    yield from (plain(f"{file.path}  {file.reason or file.status}") for file in skipped)


def remarks(report: Report, everything: bool) -> Iterator[str]:
    others = Counter(group_of(row) for row in report.findings if not row.blocking)
    yield from labelled("Also", ", ".join(f"{number} {group}" for group, number in others.items()))
    if branch := report.branch:
        standing = "every gate holds there, so `apply` gives ALL_CLEAN" if branch.clean else "it is not clean yet"
        commits = count(branch.fixes, "commit")
        yield from labelled("Branch", f"{branch.name} has {commits}" + f"; {standing}" * (report.mode == "review"))
    for label, lines in report.remarks.items():
        yield from listed(label, lines, everything)
    yield from labelled("Stopped", report.stopped)
    gaps = [reason for gate in report.gates for reason in gate.reasons if not is_said_elsewhere(reason)]
    yield from listed("Not checked", gaps, everything)
    skipped = Counter(file.reason for file in report.files if file.status == "skipped" and file.reason != "proof")
    yield from labelled("Skipped", ", ".join(f"{number} {reason}" for reason, number in skipped.items()))
    yield from listed("Note", report.notes, everything)
    yield from labelled("Tests", tests_line(report))
    if len(report.trend) > 1:
        rows = (
            f"+{r.added} found, {r.open} open"
            + f", {r.edited_lines} lines fixed" * bool(r.edited_lines)
            + f", {r.failing_tests} tests failing" * bool(r.failing_tests)
            for r in report.trend[-4:]
        )
        yield from labelled("Rounds", " → ".join(rows))
    yield from labelled("Work", work_line(report))


def listed(label: str, items: Sequence[str], everything: bool) -> Iterator[str]:
    shown = items if everything else items[:MAX_REMARKS]
    for number, item in enumerate(shown):
        yield from labelled("" if number else label, f"- {item}" if len(items) > 1 else item, 20 if everything else 4)
    if len(shown) < len(items):
        yield from labelled("", f"and {len(items) - len(shown)} more")


def tests_line(report: Report) -> str:
    tests = report.tests
    if tests is None or (tests.problems and not tests.passed):
        return ""
    if not tests.has_tests:
        return "the repository has none"
    known = tests.failed - len(tests.new_failures)
    parts = {"passed": tests.passed, "newly failing": len(tests.new_failures), "failing on base too": known}
    return ", ".join(
        f"{number:,} {what}" for what, number in (parts | {"skipped": tests.skipped}).items() if number > 0
    )


def work_line(report: Report) -> str:
    usage = report.usage
    if not usage["agents"]:
        return ""
    cost = f", ${usage['cost_usd']:.2f}" if usage["cost_usd"] else ""
    return f"{count(usage['rounds'], 'round')}, {count(usage['agents'], 'agent')}, {duration(usage['seconds'])}{cost}"


def next_steps(report: Report) -> Iterator[str]:
    if report.tasks:
        yield f"{count(len(report.tasks), 'task')} for fresh agents, one each (`bugbot tasks` prints them as JSON):"
        yield from (f"- {plain(task['prompt'])}" for task in report.tasks)
        yield plain(f"When they are done, run again: {report.command}")
        return
    unfixed = [row for row in report.findings if row.blocking and not row.fix]
    steps = {
        "bugbot apply": report.branch and report.verdict != "INCOMPLETE",
        f"bugbot show {unfixed[0].id if unfixed else ''}": unfixed,
        "bugbot review --fix": unfixed and report.mode == "review" and "--fix" not in report.command,
        "bugbot dismiss ID --reason TEXT": unfixed,
        "bugbot status --all": len(report.findings)
        > min(sum(row.blocking for row in report.findings), IN_DETAIL + IN_BRIEF),
        "bugbot review --base HEAD~1 (the last commit)": not report.files and report.mode == "review",
    }
    if report.stopped or (
        report.verdict == "INCOMPLETE" and not report.running and "--agent none" not in report.command
    ):
        yield click.style(f"{'To go on':<13}", dim=True) + plain(report.command)
    commands = [step for step, wanted in steps.items() if wanted]
    for start in range(0, len(commands), 3):  # so that no command is broken over two lines
        yield from labelled("" if start else "Next", " · ".join(commands[start : start + 3]))
