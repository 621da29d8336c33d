import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.probe.javascript import instrument

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def combined(inner, *forms):
    return st.one_of(st.builds(form.format, inner, inner, inner) for form in forms)


EXPRESSIONS = st.recursive(
    st.sampled_from(["0", "n", "n++", "'é🐛'", "null", "log(n)"]),
    lambda inner: combined(inner, "{} && {}", "{} || {}", "{} ? {} : {}", "({}, {})", "(x => {})({})", "!({})"),
    max_leaves=5,
)
STATEMENTS = st.recursive(
    EXPRESSIONS.map("log({})\n".format) | EXPRESSIONS.map("if ({}) log(1); else log(2);".format),
    lambda inner: combined(
        inner,
        "{}{}",
        "if (n++ % 2) {{{}}} else if (/* odd */ n) {{{}}}",
        "switch (n % 2) {{ case 0: {} default: {} }}",
        "outer: for (const i of [1, 2]) {{ {} continue outer }}",
        ";(function () {{ 'use strict'; log(this === undefined); {} }})();",
    ),
    max_leaves=4,
)


def output(source):
    start = "let n = 0; const log = x => (console.log(x), x); process.bugbotMark = (_, value) => value;\n"
    return subprocess.run(["node"], input=start + source, capture_output=True, text=True, check=True).stdout


@settings(max_examples=6)
@given(st.lists(STATEMENTS, min_size=15, max_size=15).map("".join))
def test_marks_do_not_change_what_a_program_does(source):
    marked, points = instrument("a.js", source)
    assert len(points) >= 15 and marked.count("\n") == source.count("\n")
    assert output(marked) == output(source)
