"""What the user can ask for, and when cycles count as stalled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugbot.build.convergence import lack_of_progress, needs_a_plan
from bugbot.build.records import Build, Cycle, Result
from bugbot.build.wishes import split_evals

WORDS = st.text(st.characters(exclude_characters=";:"), min_size=1).map(str.strip).filter(bool)


@given(st.lists(WORDS), st.lists(WORDS))
def test_criteria_end_at_semicolons_and_a_command_takes_the_rest(criteria, steps):
    command = [f"run: {'; '.join(steps)}"] * bool(steps)
    assert split_evals(" ;; ".join(criteria + command)) == criteria + command


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "say what to build"),
        ([" "], "goal is empty"),
        (["@missing.md"], "no .md or .txt file"),
        (["x" * 50_001], "split it"),
        (["goal", "--eval", "a; run: "], "needs a command"),
        (["goal", "--standards", "missing"], "no .md file"),
        (["goal", "--max-cycles", "0"], "--max-cycles"),
        (["goal", "--agent", "none"], "needs agents"),
    ],
)
def test_bad_input_is_named_before_anything_starts(empty, words, cause):
    result = empty.bugbot("build", "--agent", "host", *words)
    assert (result.code, cause in result.err, list(empty.path.glob(".git/bugbot/runs/*"))) == (2, True, [])


def result(content, findings="", unmet=()):
    return Result(
        content=content,
        findings=list(findings),
        unmet=list(unmet),
        blocked=[],
        troubles=[],
        failing_tests=0,
        criteria=1,
    )


@pytest.mark.parametrize(
    ("open_by_cycle", "why"),
    [
        (["a", "b", "c", "d"], ""),
        (["ab", "ac"], ""),
        (["abc", "d", "ef", "ghi"], "open findings are growing again (3, 1, 2, 3)"),
        (["abc", "de", "fgh", "i"], ""),
        (["a", "b", "a"], "a had been mended and came back"),
        (["ab", "ac", "ad"], "a stayed open for 3 cycles"),
    ],
)
def test_progress_is_old_problems_going_and_staying_away(open_by_cycle, why):
    assert lack_of_progress([result(str(number), ids) for number, ids in enumerate(open_by_cycle)]) == why


def test_a_builder_that_changes_nothing_is_a_stall():
    assert lack_of_progress([result("same", "a"), result("same", "b")]) == "the builder changed nothing"


@pytest.mark.parametrize(
    ("history", "planned"),
    [
        ([result("1", "a"), result("2", "b")], False),
        ([result("1", "a"), result("2", "a")], True),
        ([result("1", unmet=["c1"])], True),
        ([result("1", unmet=["c2", "c3"])], False),
    ],
)
def test_a_cycle_is_planned_unless_tests_say_what_to_do(history, planned):
    build = Build(cycles=[Cycle(stage="review", result=each) for each in history])
    build.add("In words only.", "eval")
    build.add("With a command.", "eval").command = "false"
    build.add("A standard.", "standard")
    assert needs_a_plan(build) == planned
