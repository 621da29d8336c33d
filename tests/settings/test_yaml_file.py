import json
import time
from typing import Any

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.errors import UsageError
from bugbot.settings.config import Config
from bugbot.settings.yaml_file import read_yaml
from bugbot.settings.yaml_tree import MAX_BYTES, MAX_DEPTH

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

SAMPLE = "max_rounds: 3\nfail_on: critical\nexclude:\n  - docs/\nenv:\n  NAME: café\n"


def read(text, type=Config, **limits):
    return read_yaml(text if isinstance(text, bytes) else text.encode(), "c.yaml", type, **limits)


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE,
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        ("\ufeff" + SAMPLE).encode("utf-16-be"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace(": ", ":\t"),
        SAMPLE.replace("max_rounds", "Max-Rounds"),
        SAMPLE.replace("3", '"3"'),
        SAMPLE.replace("critical", "CRITICAL"),
        SAMPLE.replace("\n  - docs/", " docs/"),
        SAMPLE.replace("  - docs/", "- docs/\n-"),
        f"---\n{SAMPLE}---\n",
        SAMPLE + "scope:\nhunters: null\njobs:\nservices: ~",
    ],
)
def test_reads_the_same_however_it_was_saved_or_typed(data):
    assert read(data) == Config(max_rounds=3, fail_on="critical", exclude=["docs/"], env={"NAME": "café"})


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "---\n", "\ufeff", "{}"])
def test_an_empty_file_sets_nothing(text):
    assert read(text) == Config()


@pytest.mark.parametrize("text", ["8080", "007", "1.10", "no", "true", "1e3", "12:30", "2024-02-30", "null", ""])
def test_text_stays_as_typed(text):
    assert read(f"env:\n  X: {text}").env == {"X": text}


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("jobs: 1\nmax_round: 2", 2, "did you mean max_rounds?"),
        ("scope:\n  denny:\n    - a", 2, "did you mean deny?"),
        ("zzz:", 1, "the keys here are setup"),
        ("jobs: 1\n\njobs: 2", 3, "already set on line 1"),
        ("max_rounds: 1\nmax-rounds: 2", 2, "already set on line 1"),
        ("env:\n\tA: b", 2, "tab"),
        ("\njobs: 0", 2, "jobs: expected a whole number >= 1"),
        ("hunters: many", 1, "hunters: expected a whole number, not 'many'"),
        ("max_cost: 1,5", 1, "expected a number"),
        ("max_cost: inf", 1, "finite"),
        ("fail_on: hihg", 1, "did you mean high?"),
        ("test: [a, b]", 1, "expected one value"),
        ("env:\n  - A=b", 1, "`key: value`"),
        ("jobs:2", 1, "space after the colon"),
        ("exclude: a, b", 1, "expected a list"),
        ("exclude:\n  a\n  b", 1, "expected a list"),
        ("exclude:\n  -a", 1, "expected a list"),
        ("exclude:\n  - *.js", 2, "in quotes"),
        ("exclude:\n  - *js", 2, "in quotes"),
        ("exclude:\n  - !keep.js", 2, "in quotes"),
        ("test: !!python/object/apply:os.getcwd []", 1, "tags are not supported"),
        ("exclude: &a [*a]", 1, "no finished anchor"),
        ('test: "pytest\njobs: 1\n', 1, "quoted"),
        ("jobs: 1\n---\njobs: 2", 3, "second document"),
        ("jobs: 1\n<<<<<<< HEAD\ntest: a\n", 2, "merge conflict"),
        ("```yaml\njobs: 1\n```", 1, "code fence"),
        ("test:\xa0a\njobs: 1", 1, "no-break space"),
        ("jobs: 1\ntest: café au lait".encode("cp1252"), 2, "UTF-8"),
        ("jobs: 1".encode("utf-16-le"), 1, "UTF-8"),
        ('env:\n  "\\e[2J\\n": []', 2, r"\x1b[2J\n"),
    ],
)
def test_names_file_line_and_cause(data, line, cause):
    with pytest.raises(UsageError) as raised:
        read(data)
    assert str(raised.value).startswith(f"c.yaml:{line}: ")
    assert cause in str(raised.value)


def test_anchors_and_merges():
    paths = read("paths:\n  a: &a {test: x, setup: y}\n  b:\n    test: z\n    <<: *a").paths
    assert (paths["b"].test, paths["b"].setup) == ("z", "y")


def test_untyped_documents_hold_what_json_would():
    text = "200: {enum: [NO, on, 2024-01-01, 007, '1'], max: 1.5, min: -2, open: true, none: ~}"
    expected = {"enum": ["NO", "on", "2024-01-01", "007", "1"], "max": 1.5, "min": -2, "open": True, "none": None}
    assert read(text, dict[str, Any]) == {"200": expected}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * (MAX_BYTES + 1), "larger than the limit"),
        ("[" * MAX_BYTES, "nested deeper"),
        ("- " * (MAX_BYTES // 2), "nested deeper"),
        ("- &0 x\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(200)), "nested deeper"),
        ("- &0 x\n" + "".join(f"- &{n + 1} [*{n}, *{n}, *{n}]\n" for n in range(50)), "aliases expand"),
        (f"- &a {'x' * 100_000}\n" + "- *a\n" * 1000, "aliases expand"),
    ],
    ids=["bytes", "flow depth", "block depth", "depth through aliases", "alias tree", "aliased text"],
)
def test_limits_are_enforced_quickly(text, cause):
    start = time.process_time()
    with pytest.raises(UsageError, match=cause):
        read(text, Any)
    assert time.process_time() - start < 1


def test_documents_within_the_limits_are_read():
    nested = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert read(nested, Any) == json.loads(nested)
    assert len(read("x" * 2 * MAX_BYTES, str, max_bytes=2 * MAX_BYTES)) == 2 * MAX_BYTES


@seeded
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text("abc:#-'\" \né"),
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("abc <:"), inner, max_size=4),
        max_leaves=12,
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_reads_back_what_was_written(value, encoding, flow):
    assert read(yaml.safe_dump(value, allow_unicode=True, default_flow_style=flow).encode(encoding), Any) == value


PIECES = [*"\n\t:-[]{},#&*!|>'\"%?\\\0é1", ": ", "\n  ", "- ", "---\n", "<<: ", "&a ", "*a", "env", "jobs", "paths"]


@settings(seeded, max_examples=500)
@given(st.binary(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_input_is_read_or_refused_in_one_line(data):
    try:
        assert isinstance(read(data), Config)
    except UsageError as error:
        assert str(error).startswith("c.yaml:") and str(error).isprintable()
