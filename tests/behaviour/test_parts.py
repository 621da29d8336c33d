import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugbot.behaviour import changed, old_tests
from bugbot.behaviour.calls import DOT, as_source, is_call
from bugbot.behaviour.comparing import Seen, kind_of
from bugbot.behaviour.hints import strategy_for
from bugbot.behaviour.mutating import Mutator, smaller

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_mutants_and_reductions_are_calls(first, second):
    call = f"shop{DOT}Cart({first!r}).add(key={second!r})"
    mutator = Mutator(["'", 13], lambda hint: [])
    mutator.learn(call)
    for _ in range(5):
        call = mutator.mutate(call, ["HOME"])
        assert is_call(call)
    assert all(is_call(each) and len(each) <= len(call) for each in smaller(call)[:20])


def test_names_that_clash_get_an_alias_and_text_stays_text():
    imports, (line,) = as_source([f"a{DOT}load(b{DOT}load('a{DOT}load'))"])
    assert imports == ["from a import load", "from b import load as b_load"]
    assert line == f"load(b_load('a{DOT}load'))"


@given(st.data())
def test_a_hint_is_read_and_never_run(data):
    value = data.draw(strategy_for(ast.Constant("t.Optional[dict[str, list[int | Literal['x']]]]")))
    assert all(item == "x" or type(item) is int for items in (value or {}).values() for item in items)
    assert json.loads(json.dumps(value)) == value
    assert strategy_for(ast.Constant(data.draw(st.sampled_from(["exit(1)", "Cart", "list[", "\0"])))).is_empty


def test_comments_docstrings_and_annotations_are_no_change_but_a_constant_is():
    before = b"A = 1\nB = A + 1\ndef f(x):\n    return x\ndef g():\n    y = 0\n    return B\n"
    after = b"A = 2\nB = A + 1\ndef f(x: int) -> int:\n    'Doc.'\n    return (x)  # so\n"
    after += b"def g():\n    y = 0\n    return B\n"
    lines = changed.watched_lines("a.py", changed.parse(before), changed.parse(after))
    assert [(each.function, each.line, each.is_new) for each in lines] == [("g", 7, False), ("g", 8, True)]


@given(st.lists(st.sampled_from(["function", "class", "if", "subclass"]), min_size=1, max_size=6), st.data())
def test_a_test_file_cut_down_to_one_test_still_runs_it(kinds, data):
    forms = {
        "function": "@helper\ndef test_{0}():\n    return {0}\n",
        "class": "class Test{0}:\n    def test_{0}(self):\n        return helper({0})\n",
        "subclass": "class Test{0}(Base):\n    def test_{0}(self):\n        return {0}\n",
        "if": "if True:\n    def test_{0}():\n        return {0}\n",
    }
    source = "def helper(x):\n    return x\ndef unused(): pass\nclass Base:\n    def test_base(self): pass\n"
    source += "".join(forms[kind].format(number) for number, kind in enumerate(kinds))
    number = data.draw(st.integers(0, len(kinds) - 1))
    name = f"Test{number}.test_{number}" if "class" in kinds[number] else f"test_{number}"
    cut, scope = old_tests.only(source.encode(), [name]), {}
    exec(cut, scope)
    assert eval(name.replace(".", "().") + "()", scope) == number
    assert cut.count("def test") == 1 and "unused" not in cut


def error(*kinds):
    return Seen(raised=kinds)


@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [
        (Seen("[0.3]"), Seen("[0.30000000000000004]"), None),
        (Seen("[0.3]"), Seen("[0.31]"), "returns another value"),
        (Seen(), Seen("None"), "returns another value"),
        (Seen("1"), error("IndexError"), "crashes"),
        (error("TypeError"), Seen("1"), None),
        (error("ValueError"), Seen("1"), "no longer raises"),
        (error("ValueError"), error("BadPrice", "ValueError"), None),
        (error("BadPrice", "ValueError"), error("ValueError"), "raises another error"),
    ],
)
def test_what_counts_as_a_difference(base, head, kind):
    assert kind_of(base, head) == kind
