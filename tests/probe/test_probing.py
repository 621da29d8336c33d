import shutil
import subprocess
import venv
from pathlib import Path

import pytest
from support.cast import Cast, agent_on, review
from support.repos import Repo

MAKE = Path(__file__).parents[2] / "examples/strict-math/make"
TEST_FILE = "tests/test_strict_math_probed.py"
HEADER = "import unittest\n\nfrom strict_math import *\n"
GCD = "\n\ndef test_gcd():\n    assert gcd(12, -18) == 6\n"
CLAMP = "\n\ndef test_clamp():\n    assert [clamp(n, 0, 5) for n in (-1, 3, 9)] == [0, 3, 5]\n"


def hypothesis(claim, body, kind="wrong-answer", line=31, severity="S2", header=HEADER):
    source = f"{header}\n\ndef test_it():\n    {body}\n"
    return {
        "kind": kind,
        "claim": claim,
        "line": line,
        "input": "",
        "detail": "",
        "severity": severity,
        "source": source,
    }


FRACTION = hypothesis("factorial accepts 3.5", "unittest.TestCase().assertRaises(Exception, factorial, 3.5)")
SYMMETRY = hypothesis("gcd is not symmetric", "assert gcd(4, 6) == gcd(6, 4)", "property")


@pytest.fixture
def repo(tmp_path):
    subprocess.run([MAKE, tmp_path / "repo"], check=True)
    repo = Repo(tmp_path / "repo")
    venv.create(repo.path / ".venv", symlinks=True)  # has neither pytest nor coverage
    repo.commit({".gitignore": "__pycache__/\n.venv/\n"})
    return repo


def probe(repo, cast, *flags, path="strict_math.py"):
    return review(repo, cast, path, *flags, command="probe")


def first_agent(repo, path="strict_math.py"):
    (task,) = repo.bugbot("probe", path, "--agent", "host", "--format", "json").json["tasks"]
    return agent_on(repo, task["id"])


class Probers(Cast):
    def __init__(self, first=(FRACTION, SYMMETRY)):
        super().__init__()
        self.first = list(first)

    def prober(self, agent):
        is_first = "There is no test file yet" in agent.prompt
        agent.call("hypothesis", self.first if is_first else [SYMMETRY])
        if is_first:
            assert agent.call("tests", {"source": HEADER + GCD})["kept"]
        assert agent.call("finish", {"summary": "divide is left"})["accepted"]


def test_rounds_end_in_a_judged_finding_and_a_test_file_that_apply_adds(repo):
    before, cast = repo.fingerprint(), Probers()
    report = probe(repo, cast)

    assert cast.roles() == ["prober", "prober", "judge"]
    assert (report["verdict"], report["exit_code"]) == ("BUGS_FOUND", 1)
    assert all(gate["holds"] for gate in report["gates"])
    (finding,) = [row for row in report["findings"] if row["blocking"]]
    assert (finding["title"], finding["function"], finding["confidence"]) == (FRACTION["claim"], "factorial", "C3")
    second = cast.agents[1].prompt
    assert "confirmed, wrong-answer: factorial accepts 3.5 (missing error" in second
    assert "refuted, property: gcd is not symmetric" in second
    assert "`wrong-answer`: 1 of 1 confirmed so far; try about 7" in second
    assert "`property`: 0 of 1 confirmed so far; try about 3" in second
    assert "Lines not run: 11, 16" in second and "divide is left" in second
    page = repo.bugbot("probe", "strict_math.py", "--agent", "host", "--format", "html").out
    assert "<td>gcd is not symmetric</td><td>refuted</td>" in page
    assert repo.fingerprint() == before
    assert repo.bugbot("replay", finding["id"]).code == 1

    assert repo.bugbot("apply").code == 0
    assert repo.read(TEST_FILE) == HEADER + GCD
    again = Probers()
    assert probe(repo, again)["verdict"] == "BUGS_FOUND" and not again.agents

    repo.write({"strict_math.py": repo.read("strict_math.py").replace("product = 1", "product = range(n).step")})
    report = probe(repo, again)
    assert (report["verdict"], again.roles()) == ("NO_FINDINGS", ["prober"])
    assert [row["status"] for row in report["findings"] if row["id"] == finding["id"]] == ["fixed"]


def test_a_cap_reached_while_coverage_grows_is_not_clean(repo):
    report = probe(repo, Probers([SYMMETRY]), "--max-rounds", "1")
    assert report["verdict"] == "INCOMPLETE" and report["branch"]
    assert "--max-rounds 3" in report["gates"][-1]["reasons"][0]


def test_only_passing_tests_that_cover_no_less_are_kept(repo):
    agent = first_agent(repo)
    assert "no passing test file" in agent.call("finish", {"summary": "x"})["error"]
    assert "never load" in agent.call("tests", {"source": "def test_nothing():\n    pass\n"})["output"]
    assert not agent.call("tests", {"source": HEADER + GCD.replace("== 6", "== 7")})["kept"]
    mended = agent.call("tests", {"edits": [{"old": "== 7", "new": "== 6"}], "append": CLAMP})
    assert mended["kept"] and 22 in mended["lines_not_run"] and 67 not in mended["lines_not_run"]
    assert "covers more" in agent.call("tests", {"source": HEADER + GCD})["why"]
    assert "exactly once" in agent.call("tests", {"edits": [{"old": "absent", "new": ""}]})["error"]
    assert "not confirmed or refuted" in agent.call("finish", {"summary": "x"})["error"]


def test_a_faulty_hypothesis_is_inconclusive_and_can_be_mended_or_withdrawn(repo):
    agent = first_agent(repo)
    broken, unrelated, slip, wrong = agent.call(
        "hypothesis",
        [
            hypothesis("does not parse", "assert ("),
            hypothesis("tests something else", "assert False", header=""),
            hypothesis("gcd crashes", "gdc(1, 2)", "crash"),
            hypothesis("gcd is wrong", "assert gcd(4, 6) == 3"),
        ],
    )
    assert [answer["outcome"] for answer in (broken, unrelated)] == ["inconclusive"] * 2
    assert (slip["failure_mode"], wrong["failure_mode"]) == ("exception", "failed assertion")
    assert agent.call("hypothesis", hypothesis("gcd crashes", "gcd(1, 2)", "crash"))["outcome"] == "refuted"
    assert "only your own" in agent.call("finish", {"summary": "x", "blocked": "y", "withdraw": ["z"]})["error"]
    assert agent.call("finish", {"summary": "x", "blocked": "no fixtures", "withdraw": [wrong["id"]]})["accepted"]
    report = probe(repo, Cast())
    assert (report["verdict"], report["findings"]) == ("INCOMPLETE", [])
    assert report["gates"][1]["reasons"] == ["no passing tests have been written: no fixtures"]


def test_the_module_is_not_imported_outside_the_sandbox_and_no_agent_is_no_pass(repo, tmp_path):
    repo.write({"loud.py": f"open({str(tmp_path / 'imported')!r}, 'w')\n"})
    assert repo.bugbot("probe", "loud.py", "--agent", "none").code == 3
    first_agent(repo, "loud.py").call("tests", {"source": "import loud\n"})
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("path", "cause"),
    [("nothing.py", "not a file"), (".", "a folder"), ("a.go", "not Python"), ("__pycache__/a.py", "ignored by git")],
)
def test_what_is_not_a_module_is_refused(repo, path, cause):
    repo.write({"a.go": "package a\n", "__pycache__/a.py": "x = 1\n"})
    result = repo.bugbot("probe", path, "--agent", "none")
    assert result.code == 2 and cause in result.err


SIGN = """'use strict'
// Größe: 🐛
exports.sign = n => {
  if (n > 0) return 1
  if (typeof n !== 'number') {
    throw new TypeError('not a number')
  }
  return n < 0 ? -1 : 0
}
exports.twice = n => n * 2
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_javascript_module(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"package.json": "{}", "sign.js": SIGN})
    agent = first_agent(repo, "sign.js")
    header = "const { test } = require('node:test')\nconst assert = require('node:assert')\n"
    header += "const { sign } = require('../sign.js')\n"
    answer = agent.call("tests", {"source": header + "test('sign', () => assert.equal(sign(2) - sign(-2), 2))"})
    assert answer == {
        "kept": True,
        "coverage": "5 of 7 statements, 4 of 6 branches",
        "lines_not_run": [6, 10],
        "branches_not_taken": ["line 5: `typeof n !== 'number'` is always false", "line 8: `n < 0` is always true"],
    }
    claim = hypothesis("sign(NaN) is 0", "", line=8) | {
        "source": header + "test('NaN', () => assert.ok(sign(NaN) !== 0))"
    }
    assert agent.call("hypothesis", claim)["outcome"] == "confirmed"
