"""`--format html`: one page that loads nothing and runs no script."""

from collections import defaultdict
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bugbot import __version__
from bugbot.report import shared
from bugbot.report.html_diff import listings
from bugbot.report.model import FindingRow, Report
from bugbot.report.places import lines_in_shown_tree
from bugbot.report.text import group_of, tests_line, work_line
from bugbot.review.coverage import reviewable, rules_digest
from bugbot.settings.angles import TRIGGERS, Angle
from bugbot.state.model import State
from bugbot.text import count, plain, trim
from bugbot.workspace import Workspace


@dataclass
class AngleRow:
    angle: Angle
    coverage: str  # all, some or none of the files, as they are now
    notes: list[tuple[int, str]]  # a round, and what a hunter said it checked
    findings: list[FindingRow]


def render(report: Report, workspace: Workspace) -> str:
    state = workspace.run.load()
    lines = lines_in_shown_tree(workspace.store, state)
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"count": count, "cut": trim, "group": group_of}
    pages.filters |= {"facts": shared.facts, "proof": shared.standing_of_proof}
    pages.globals |= {"state": state, "report": report, "lines": lines, "evidence": workspace.run.evidence}
    return pages.get_template("page.html").render(
        version=__version__,
        tally=shared.tally(report),
        unchecked=shared.unchecked(report),
        tests=tests_line(report),
        work=work_line(report),
        sections=extra_sections(state),
        listings=listings(workspace.store, state, report, lines),
        triggers=TRIGGERS,
        grid=grid(state, report) if state.mode == "review" and reviewable(state) else {},
    )


def extra_sections(state: State) -> list[tuple[str, Markup]]:
    """A mode's own part of the page: titles and bodies, from `sections(state)` in its optional `page` module."""
    name = f"bugbot.{state.mode}.page"
    return import_module(name).sections(state) if find_spec(name) else []


def grid(state: State, report: Report) -> dict[str, list[AngleRow]]:
    """The angles by category."""
    wanted = {(file.path, file.version) for file in reviewable(state)}
    hunted: dict[str, set[tuple[str, str]]] = defaultdict(set)
    notes: dict[str, list[tuple[int, str]]] = defaultdict(list)
    rules = rules_digest(state)
    for task in state.tasks_with("done"):
        if task.sweep is not None and (sweep := state.sweeps[task.sweep]).result != "cancelled":
            current = wanted & {(path, file.version) for path, file in sweep.files.items() if sweep.rules == rules}
            for angle, note in task.notes.items():
                hunted[angle] |= current
                notes[angle].append((task.round, note))
    rows = defaultdict(list)
    for each in state.angles:
        coverage = "all" if hunted[each.id] == wanted else "some" if hunted[each.id] else "none"
        found = [row for row in report.findings if row.angle == each.id and row.status in ("open", "fixed")]
        rows[each.category].append(AngleRow(each, coverage, notes[each.id], found))
    return rows
