"""What the pre-pass hands to the engine. These records are stored in the state file."""

from msgspec import Struct


class Hit(Struct, kw_only=True):
    """A linter message that head has and base lacks."""

    tool: str
    code: str
    file: str
    line: int
    message: str
    certain: bool  # the code cannot work: a syntax error, an undefined name


class LintReport(Struct, kw_only=True):
    tools: list[str] = []
    hits: list[Hit] = []
    problems: list[str] = []  # each a cause and its remedy; any of them rules out ALL_CLEAN
    notes: list[str] = []  # worth telling, but no gap in the review


class TestFailure(Struct, kw_only=True):
    """A test that fails on head, again when retried, and did not fail on base."""

    id: str
    file: str
    line: int
    output: str


class SuiteReport(Struct, kw_only=True):
    has_tests: bool = False
    passed: int = 0
    failed: int = 0  # on head, those that base fails too included
    skipped: int = 0
    new_failures: list[TestFailure] = []
    flaky: list[str] = []
    removed: list[str] = []  # ran on base; missing or skipped on head
    problems: list[str] = []  # each a cause and its remedy; any of them rules out ALL_CLEAN
    notes: list[str] = []  # worth telling, but no gap in the review
