"""What `bugbot spec` makes of a file before any agent reads it, and the example designs."""

import json
import runpy
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugbot.errors import UsageError
from bugbot.spec.document import covers, outline
from bugbot.spec.guest.machine import escape, resolve
from bugbot.spec.telling import differing

ROOT = Path(__file__).parents[2]
JSON = st.recursive(
    st.none() | st.integers() | st.text("$a.0/#", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["paths", "/a", "get", "$ref"]), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("soup.md", "# Soup\nBoil the leeks.\n", "soup.md holds no API: it names no endpoint"),
        ("empty.md", " \n", "holds no API: it is empty"),
        ("logo.png", b"\x89PNG\0", "holds no API: it is not UTF-8 text"),
        ("ci.yaml", "jobs: [api]\n", "holds no API: it has no operation"),
        ("api.yaml", "paths: [\n", "not valid YAML"),
        ("api.json", "{", "not valid JSON"),
        ("big.md", "GET /a\n" * 50_000, "over the limit"),
        ("ignored.md", "GET /a\n", "ignored by git"),
        ("missing.md", None, "does not exist"),
        (".", None, "is not a file"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_input_is_one_line_and_exit_2(design, name, content, message):
    design.write({".gitignore": "ignored.md\n"} | ({name: content} if content else {}))
    result = design.bugbot("spec", name, "--agent", "host")
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_the_report_cannot_replace_the_spec(design):
    assert "overwrite" in design.bugbot("spec", "api.md", "--output", str(design.path / "api.md")).err


def test_routes_come_from_definitions_only():
    text = "## GET /a/{id}\n| `PUT` | `/b` |\nSee POST /c.\n```\n# DELETE /d\n```\n"
    assert outline("api.md", text.encode()).routes == ["GET /a/{id}", "PUT /b"]
    found = outline("api.yml", b"paths:\n  /a:\n    parameters: []\n    get: {$ref: 'more.yml#/x'}\n")
    assert (found.routes, found.elsewhere) == (["GET /a"], ["more.yml"])
    assert covers("GET /a/:name/", "GET /a/{id}") and covers("GET /a/{id}", "GET /a/42")
    assert not covers("GET /a/{id}", "GET /a/feed") and not covers("GET /a", "PUT /a")


@given(
    st.sampled_from(["a.md", "a.json", "a.yaml"]), st.binary(max_size=40) | JSON.map(lambda v: json.dumps(v).encode())
)
def test_any_file_gives_an_outline_or_a_usage_error(name, data):
    with suppress(UsageError):
        assert all(covers(route, route) for route in outline(name, data).routes)


@given(JSON)
def test_escaped_values_are_never_taken_for_references(value):
    assert resolve(escape(value), {}) == value


@pytest.mark.parametrize("name", ["accounts-a.md", "accounts-b.md"])
def test_the_benchmark_sets_a_design_up_alone_and_knows_its_headings(tmp_path, name):
    spec = ROOT / "examples/specs" / name
    subprocess.run([ROOT / "benchmarks/spec/setup", spec, tmp_path / "alone"], check=True, capture_output=True)
    assert sorted(path.name for path in (tmp_path / "alone").iterdir()) == [".git", "api.md"]
    assert len(outline(name, spec.read_bytes()).routes) == 17
    score = runpy.run_path(str(ROOT / "benchmarks/spec/score.py"))
    headings = score["heading_of_each_line"](spec.read_text())
    assert {heading for flaw in score["FLAWS"] for heading in flaw["headings"]} <= set(headings.values())

    line = next(number for number, heading in headings.items() if heading == "Seats")
    row = {"id": "a", "title": "Does a suspended account use a seat?", "input": "", "status": "open"}
    for lines, expected in (([line], ["suspended-seats"]), ([1], [])):
        report = {"findings": [row], "work": {"flaws": {"a": {"lines": lines}}}}
        assert list(score["match"](spec.read_text(), report)) == expected


def test_an_ambiguity_is_told_by_the_fields_that_differ():
    bodies = [{"note": {"id": 1, "tags": tags}, "ok": True} for tags in (["a"], [])]
    assert differing(bodies) == [{"note": {"tags": ["a"]}}, {"note": {"tags": []}}]
