import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.sandbox import Result
from bugbot.toolchains.go import read_events
from bugbot.toolchains.outcomes import RESULTS
from bugbot.toolchains.rust import read_cargo_output

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs go")
needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")

GO = "package maths\n\nfunc Double(x int) int { return x * 2 }\n"
GO_TEST = """package maths

import "testing"

func TestDouble(t *testing.T) {
    t.Run("three", func(t *testing.T) {
        if Double(3) != 6 { t.Fatalf("got %d", Double(3)) }
    })
}

func TestIdle(t *testing.T) {}
"""
GO_FILES = {"go.mod": "module example.com/shop\n\ngo 1.19\n", "maths/maths.go": GO}


@pytest.mark.heavy
@needs_go
def test_go_proofs(repo_in_each_sandbox):
    repo = repo_in_each_sandbox.change(GO_FILES, {"maths/maths.go": GO.replace("*", "+")})
    assert repo.assert_regression(GO_TEST, "a_test.go").summary == "got 5"
    script = 'package main\nimport "example.com/shop/maths"\nfunc main() { if maths.Double(3) != 6 { panic("no") } }'
    assert repo.assert_regression(script, "a.go").summary == "panic: no"
    for malformed in (
        GO_TEST + "func {",
        GO_TEST + "func f() { x := 1 }",
        GO_TEST.replace("package maths", "package b"),
    ):
        assert repo.prove(malformed, "a.go")[1].status == "error"


@pytest.mark.heavy
@needs_go
def test_go_suite_and_vet(repo):
    other = {
        "till/till.go": "package till\n",
        "till/till_test.go": 'package till\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
    }
    bad = 'package maths\nimport "fmt"\nfunc Double(x int) int { fmt.Printf("%s", x); return x + 2 }\n'
    repo.change(
        GO_FILES | other | {"maths/maths_test.go": GO_TEST},
        {"maths/maths.go": bad, "till/till.go": "package till\nvar x int = absent\n"},
    )
    report = repo.suites()
    assert {(failure.id, failure.file, failure.line) for failure in report.new_failures} == {
        ("maths::TestDouble/three", "maths/maths_test.go", 5),
        ("till", "till/till.go", 1),
    }
    assert (report.passed, report.problems, report.removed) == (1, [], [])
    assert {(hit.tool, hit.file) for hit in repo.lint().hits} >= {("go vet", "till/till.go")}


RUST = """
    /// ```
    /// assert_eq!(maths::double(2), 4);
    /// ```
    pub fn double(x: i32) -> i32 { x * 2 }

    #[test]
    fn three() { assert_eq!(double(3), 6); }
"""
RUST_FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["maths"]\nresolver = "2"\n',
    "maths/Cargo.toml": '[package]\nname = "maths"\nversion = "0.1.0"\nedition = "2021"\n',
    "maths/src/lib.rs": RUST,
}


@pytest.mark.heavy
@needs_cargo
def test_rust_proofs(repo_in_each_sandbox):
    repo = repo_in_each_sandbox.change(RUST_FILES, {"maths/src/lib.rs": RUST.replace("*", "+")})
    body = "{ assert_eq!(maths::double(3), 6); }"
    assert "left: 5" in repo.assert_regression(f"#[test]\nfn three() {body}", "a.rs").summary
    assert repo.proof_path == "maths/tests/a_1a.rs"
    repo.assert_regression(f"fn main() {body}", "a.rs")
    assert repo.prove("#[test]\nfn three( {", "a.rs")[1].status == "error"


@pytest.mark.heavy
@needs_cargo
@pytest.mark.parametrize(
    ("operator", "failure", "passed"), [("+", "maths/src/lib.rs::three", 1), ("$", "maths/src/lib.rs", 0)]
)
def test_rust_suite(repo, operator, failure, passed):
    report = repo.change(RUST_FILES, {"maths/src/lib.rs": RUST.replace("*", operator)}).suites()
    assert [each.id for each in report.new_failures] == [failure]
    assert (report.passed, report.problems, report.removed) == (passed, [], [])


NOISE = st.lists(st.text().filter(lambda line: "test " not in line), max_size=5).map("\n".join)


@settings(derandomize=True, deadline=None)
@given(NOISE, NOISE)
def test_a_failure_is_read_whatever_the_tests_print(before, after):
    event = '{"Action": "fail", "Package": "p", "Test": "TestA"}'
    events = read_events(Result(1, "", collected={RESULTS: f"{before}\n{event}\n{after}".encode()}))
    assert events["p", "TestA"][0] == "failed"
    outcomes = read_cargo_output(f"{before}\n  Running a (b)\n{before}\ntest a::b ... FAILED\n{after}", "")
    assert [(outcome.id, outcome.status) for outcome in outcomes] == [("Cargo.toml::a::b", "failed")]
