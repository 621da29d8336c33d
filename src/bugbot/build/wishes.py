"""What the user asks of a build, and taking it into the run. The same wishes again change nothing."""

from dataclasses import dataclass
from pathlib import Path

from bugbot.build.records import Build, Cycle, editing
from bugbot.errors import UsageError
from bugbot.review.coverage import rules_digest
from bugbot.settings.load import MAX_STANDARDS_BYTES
from bugbot.state.model import State
from bugbot.text import decode

COMMAND = "run:"
MAX_GOAL = 50_000
BUILT_IN = "built-in.md"
WHOLE_GOAL = "Whatever else the goal asks for, beyond the other criteria, is done."


@dataclass(frozen=True)
class Wishes:
    goal: str
    evals: list[str]
    direction: str
    max_cycles: int
    keep_going: bool


def read_goal(given: str, folder: Path) -> str:
    """`@FILE` is read once and kept, so that no builder can edit its own goal."""
    goal = given
    if given.startswith("@"):
        file = (folder / given[1:]).resolve()
        if file.suffix not in (".md", ".txt") or not file.is_file():
            raise UsageError(f"{given[1:]!r} is no .md or .txt file; give the goal as @FILE, or in words")
        goal = decode(file.read_bytes())
    if not goal.strip():
        raise UsageError("the goal is empty; say what to build")
    if len(goal) > MAX_GOAL:
        raise UsageError(f"the goal is over {MAX_GOAL:,} characters; split it into several builds")
    return goal.strip()


def split_evals(text: str) -> list[str]:
    """Criteria end at `;`, except that a command takes the rest of the text, since a shell has its own use for `;`."""
    items: list[str] = []
    while text := text.lstrip():
        item, _, text = (text, "", "") if text.startswith(COMMAND) else text.partition(";")
        if item.strip() == COMMAND:
            raise UsageError(f"--eval: `{COMMAND}` needs a command after it")
        items.append(item.strip())
    return list(filter(None, items))


def read_standards(folder: Path | None) -> dict[str, str]:
    """The built-in standard, and those of `--standards`."""
    standards = {BUILT_IN: Path(__file__).with_name(BUILT_IN).read_text(encoding="utf-8").strip()}
    if folder is None:
        return standards
    files = {
        path.relative_to(folder.parent).as_posix(): path for path in sorted(folder.rglob("*.md")) if path.is_file()
    }
    if sum(path.stat().st_size for path in files.values()) > MAX_STANDARDS_BYTES:
        raise UsageError(f"--standards: the files in {folder} exceed {MAX_STANDARDS_BYTES:,} bytes; shorten them")
    own = {name: text for name, path in files.items() if (text := decode(path.read_bytes()).strip())}
    if not own:
        raise UsageError(f"--standards: {folder} has no .md file with text; name the folder that holds the standards")
    return standards | own


def take_wishes(state: State, wishes: Wishes) -> None:
    with editing(state) as build:
        build.goal, build.max_cycles, build.keep_going = wishes.goal, wishes.max_cycles, wishes.keep_going
        build.cycles = build.cycles or [Cycle(stage="plan")]
        before = len(build.criteria), build.rules
        build.add(WHOLE_GOAL, "goal")
        for name in state.standards:
            build.add(f"The new code keeps the standard {name}.", "standard")
        for item in wishes.evals:
            criterion = build.add(item, "eval")
            if item.startswith(COMMAND):
                criterion.command, criterion.by_command = item.removeprefix(COMMAND).strip(), True
        if wishes.direction and wishes.direction not in build.directions:
            redirect(state, build, wishes.direction)
        build.rules = rules_digest(state)
        if (len(build.criteria), build.rules) != before:
            forget_assessments(state, build)


def redirect(state: State, build: Build, direction: str) -> None:
    """Leave the cycle where it is, and plan anew from the code that has landed."""
    for task in state.tasks_with("waiting", "failed"):
        task.status = "cancelled"
    for sweep in state.sweeps:
        sweep.result = "cancelled" if sweep.result == "running" else sweep.result
    if build.cycle.stage != "plan" or build.cycle.plans:
        build.cycles.append(Cycle(stage="plan"))
    build.cycles_before = len(build.cycles) - 1
    build.directions.append(direction)
    build.add(f"The user's direction is followed: {direction}", "direction")


def forget_assessments(state: State, build: Build) -> None:
    for task in state.tasks_with("waiting", "failed"):
        if task.role == "assessor":
            task.status = "cancelled"
    for criterion in build.criteria:
        if criterion.assessment and criterion.assessment.ruling == "approved":
            criterion.assessment = None
