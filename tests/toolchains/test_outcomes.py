from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.sandbox import Result
from bugbot.toolchains.outcomes import RESULTS, headline, read_records

PASSED = b'{"ended": {"id": "a.py::a", "file": "a.py", "status": "passed"}}\n'
LOG = PASSED + b'{"finished": true}'


@settings(derandomize=True, deadline=None)
@given(st.integers(0, len(LOG) - 1), st.binary())
def test_a_log_that_is_cut_short_is_never_a_whole_run(length, noise):
    run = read_records(Result(0, "", collected={RESULTS: noise + b"\n" + LOG[:length]}))
    assert run.problem
    assert len(run.outcomes) == (length >= len(PASSED) - 1)


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_a_headline_is_one_short_line(output):
    line = headline(output)
    assert len(line) <= 300 and len(line.splitlines()) <= 1
