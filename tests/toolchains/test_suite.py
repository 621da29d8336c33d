import pytest

from bugbot.settings.config import Project

GOOD, BAD = "def double(x):\n    return x * 2\n", "def double(x):\n    return x + 2\n"
TESTS = "from maths import double\n\ndef test_double():\n    assert double(3) == 6\n\ndef test_idle():\n    pass\n"
BASE = {"maths.py": GOOD, "tests/test_maths.py": TESTS, "tests/test_other.py": "def test_other():\n    pass\n"}
SKIP = "import pytest\npytestmark = pytest.mark.skip\n"


def blamed(report):
    return [failure.id for failure in report.new_failures]


@pytest.mark.parametrize("with_pytest", [True, False])
def test_only_new_failures_are_blamed(repo, with_pytest):
    old = {
        "tests/test_old.py": "def test_old():\n    assert False\n",
        "tests/test_absent.py": "import absent\ndef test_a(): pass",
    }
    report = repo.venv(with_pytest).change(BASE | old, {"maths.py": BAD}).suites()
    (failure,) = report.new_failures
    assert (failure.id, failure.file, failure.line) == ("tests/test_maths.py::test_double", "tests/test_maths.py", 3)
    assert "double(3) == 6" in failure.output
    assert (report.has_tests, report.passed, report.failed, report.problems, report.removed) == (True, 2, 3, [], [])


def test_unittest_classes(repo):
    tests = """
        import unittest
        from maths import double

        class Maths(unittest.TestCase):
            def test_many(self):
                for x in (2, 3):
                    with self.subTest(x):
                        self.assertEqual(double(x), x * 2)

        class SetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                assert double(3) == 6

            def test_never(self):
                pass
    """
    report = repo.venv(False).change({"maths.py": GOOD, "tests.py": tests}, {"maths.py": BAD}).suites()
    assert blamed(report) == ["tests.py::Maths.test_many", "tests.py::setUpClass (SetUp)"]


def test_a_new_test_is_blamed_unless_the_set_up_fails_it(repo):
    lacking = "def test_it():\n    import absent\n"
    head = {"tests/test_new.py": "def test_new():\n    assert False\n", "tests/test_more.py": lacking}
    head["maths.py"] = GOOD.replace("return", "import absent; return")
    report = repo.venv().change(BASE | {"tests/test_lacking.py": lacking}, head).suites()
    assert blamed(report) == ["tests/test_maths.py::test_double", "tests/test_new.py::test_new"]


@pytest.mark.parametrize(
    ("head", "culprit"),
    [
        ({"maths.py": "import absent\n"}, "tests/test_maths.py"),
        ({"tests/conftest.py": "import absent\n"}, "tests/conftest.py"),
        ({"maths.py": "import os\ndef double(x): os._exit(0)\n"}, "tests/test_maths.py::test_double"),
    ],
)
def test_what_newly_fails_to_load_or_crashes_is_blamed(repo, head, culprit):
    report = repo.venv().change(BASE | {"tests/test_lacking.py": "import absent\n"}, head).suites()
    assert (blamed(report), report.removed) == ([culprit], [])


def test_the_tests_of_a_class_that_fails_to_collect_are_not_called_removed(repo):
    tests = "import pytest\nclass TestIt:\n    @pytest.mark.parametrize('x', [1])\n    def test_it(self, x): pass\n"
    report = repo.venv().change(BASE | {"test_a.py": tests}, {"test_a.py": tests.replace("'x'", "'y'")}).suites()
    assert (blamed(report), report.removed) == (["test_a.py::TestIt"], [])


def test_failing_only_in_company_is_not_flaky(repo):
    leak = {"tests/test_a.py": "import maths\ndef test_leak():\n    maths.double = abs\n"}
    late = {"tests/test_maths.py": "import maths\ndef test_double():\n    assert maths.double(3) == 6\n"}
    report = repo.venv().change(BASE | late, leak).suites()
    assert (blamed(report), report.flaky) == (["tests/test_maths.py::test_double"], [])


def test_a_failure_that_passes_when_retried_is_flaky(repo):
    first_run_fails = "import sys\ndef test_it():\n    assert 'test_luck' in ' '.join(sys.argv)\n"
    report = repo.venv().change({"maths.py": GOOD}, {"tests/test_luck.py": first_run_fails}).suites()
    assert (blamed(report), report.flaky, report.failed) == ([], ["tests/test_luck.py::test_it"], 0)


def test_removed_and_skipped_tests_are_listed(repo):
    report = repo.venv().change(BASE, {"tests/test_maths.py": SKIP + TESTS.partition("def test_idle")[0]}).suites()
    assert report.removed == ["tests/test_maths.py::test_double", "tests/test_maths.py::test_idle"]
    assert report.problems == []


@pytest.mark.parametrize(
    "head",
    [
        {"tests/test_maths.py": None, "tests/test_other.py": None},
        {"pytest.ini": "[pytest]\naddopts = -k nothing\n"},
        {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
        {"conftest.py": "import os\nos._exit(0)\n"},
        {"conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef off(): pytest.skip()\n"},
    ],
)
def test_disabling_the_suite_is_a_problem(repo, head):
    report = repo.venv().change(BASE, head).suites()
    assert report.has_tests and report.problems


def test_a_broken_baseline_names_cause_and_remedy(repo):
    report = (
        repo.venv().change(BASE | {"maths.py": "import absent\n", "tests/test_other.py": TESTS}, {"a.py": ""}).suites()
    )
    (problem,) = report.problems
    assert "module absent is missing" in problem and "Install" in problem


def test_a_file_that_does_not_load_weighs_as_many_tests_as_it_defines(repo):
    large = "import absent\n" + "".join(f"def test_{number}(): pass\n" for number in range(9))
    (problem,) = repo.venv().change(BASE | {"tests/test_large.py": large}, {"a.py": ""}).suites().problems
    assert "(3 run, 1 file cannot be loaded)" in problem


def test_shell_has_the_projects_python_and_the_given_files(repo):
    repo.venv(False).change(BASE, {"maths.py": BAD})
    script = {"try/it.py": b"import sys, maths; print(sys.prefix[-5:], maths.double(3)); sys.exit(3)"}
    command = 'echo kept > "$HOME/out"; python try/it.py'
    result = repo.bench().shell(repo.base, command, script, repo.changed, collect=["out"])
    assert (result.exit_code, result.output, result.collected) == (3, ".venv 6\n", {"out": b"kept\n"})


@pytest.mark.parametrize(("source", "statuses"), [("grep -qF '*' maths.py", "passed failed"), ("if", "error error")])
def test_a_shell_script_is_a_proof(repo, source, statuses):
    assert [run.status for run in repo.change(BASE, {"maths.py": BAD}).prove(source, "a.sh")] == statuses.split()


def test_setup_is_not_on_a_proofs_clock(repo):
    repo.change(BASE, {"maths.py": "while True: pass"})
    base, head = repo.prove("import maths", "a.py", setup="sleep 2.2", proof_seconds=2)
    assert (base.status, head.summary) == ("passed", "timed out")


def test_a_time_out_names_the_test(repo):
    report = repo.venv().change(BASE, {"maths.py": "def double(x):\n    while True: pass\n"}).suites(test_minutes=0.06)
    assert "tests/test_maths.py::test_double" in report.problems[0] and "test_minutes" in report.problems[0]


@pytest.mark.parametrize("file", ["maths.py", "notes.txt"])
def test_no_tests_is_no_problem(repo, file):
    report = repo.change({file: ""}, {file: GOOD}).suites()
    assert (report.has_tests, report.problems) == (False, [])


def test_tests_in_an_unknown_language_are_a_problem(repo):
    report = repo.change({"src/test/MathsTest.java": ""}, {"src/Maths.java": "class Maths {}"}).suites()
    assert report.has_tests and "Set `test`" in report.problems[0]


def test_no_sandbox_is_a_problem(repo):
    repo.backend = "none"
    assert "not run" in repo.change(BASE, {"maths.py": BAD}).suites().problems[0]
    assert repo.bench().check(repo.head, repo.changed)


def test_results_are_cached_until_the_environment_changes(repo):
    noisy = {"tests/test_clock.py": "import time\ndef test_it():\n    assert not time.time()\n"}
    repo.venv().change(BASE, noisy)
    first = repo.suites()
    assert repo.suites() == first
    assert repo.suites(env={"A": "1"}) != first
    (repo.site_packages / "installed.py").touch()
    assert repo.suites() != first


def test_affected_only(repo):
    report = repo.venv().change(BASE, {"maths.py": BAD}).suites(affected_only=True)
    assert (blamed(report), report.passed, report.removed) == (["tests/test_maths.py::test_double"], 1, [])


def test_dependants_are_tested_and_strangers_are_not(repo):
    files = {
        "core/pyproject.toml": "[project]\nname = 'shop-core'\n",
        "core/maths.py": GOOD,
        "app/pyproject.toml": "[project]\nname = 'app'\ndependencies = ['shop_core']\n",
        "app/tests/test_maths.py": TESTS,
        "far/pyproject.toml": "[project]\nname = 'far'\n",
        "far/tests/test_far.py": "import absent\ndef test_it(): pass\n",
    }
    report = repo.venv().change(files, {"core/maths.py": BAD}).suites()
    assert (blamed(report), report.problems) == (["app/tests/test_maths.py::test_double"], [])


def test_a_custom_command_by_exit_code_and_by_path(repo):
    repo.change({"api/value": "good"}, {"api/value": "bad"})
    api = Project(setup="cp value built", test='test "$(cat built)" = "$WANTED"', env={"WANTED": "good"})
    assert len(repo.suites(paths={"api/": api}).new_failures) == 1
    assert "all fail" in repo.suites(test="false").problems[0]
    assert "absent" in repo.suites(test="absent").problems[0]
    assert "`setup`" in repo.suites(test="true", setup="echo Error: no; false").problems[0]
    assert "did you mean postgres" in repo.suites(test="true", services=["postgresql"]).problems[0]


def test_a_custom_command_that_starts_pytest_reports_each_test(repo):
    report = repo.venv().change(BASE, {"maths.py": BAD}).suites(test="python -m pytest -x tests")
    assert (blamed(report), report.passed) == (["tests/test_maths.py::test_double"], 2)


def test_every_runner_of_a_custom_command_counts(repo):
    old = {"tests/test_old.py": "def test_old():\n    assert False\n"}
    command = "python -m pytest tests/test_old.py tests/test_other.py; python -m pytest tests/test_maths.py"
    assert blamed(repo.venv().change(BASE | old, {"maths.py": BAD}).suites(test=command)) == [
        "tests/test_maths.py::test_double"
    ]


def test_a_custom_command_may_write_junit(repo):
    report = '<testsuite><testcase classname="A" name="a">{}</testcase><testcase classname="A" name="b"/></testsuite>'
    repo.change({"report.xml": report.format("")}, {"report.xml": report.format('<failure message="no"/>')})
    assert blamed(repo.suites(test='cp report.xml "$BUGBOT_JUNIT"')) == ["A::a"]
