import pytest

GOOD, BAD = "def double(x):\n    return x * 2\n", "def double(x):\n    return x + 2\n"
PROOF = "from shop.maths import double\n\ndef test_double():\n    assert double(3) == 6\n"
UNITTEST = """
    import unittest
    from shop.maths import double

    class Doubling(unittest.TestCase):
        def test_it(self):
            self.assertEqual(double(3), 6)
"""


def shop(repo, folder="src/", head=BAD, **more):
    base = {"pyproject.toml": "[project]\nname = 'shop'\n", f"{folder}shop/__init__.py": "", **more}
    return repo.change(base | {f"{folder}shop/maths.py": GOOD}, {f"{folder}shop/maths.py": head})


@pytest.mark.parametrize("folder", ["src/", "", "odd/place/"])
def test_base_imports_base_under_an_editable_install(repo_in_each_sandbox, folder):
    repo = shop(repo_in_each_sandbox.venv(editable=folder), folder)
    head = repo.assert_regression(PROOF, "proof.py")
    assert head.summary == "assert 5 == 6"
    assert f"{folder}shop/maths.py" in head.loaded
    assert "passed" not in head.output and "====" not in head.output


def test_a_module_that_only_head_has_does_not_leak_into_base(repo_in_each_sandbox):
    repo = repo_in_each_sandbox.venv(editable="src")
    repo.change({"src/shop/__init__.py": ""}, {"src/shop/fresh.py": "", "src/novel.py": ""})
    for module in ("shop.fresh", "novel"):
        base, head = repo.prove(f"import {module}", "proof.py")
        assert (base.status, head.status) == ("failed", "passed")
        assert base.summary == f"ModuleNotFoundError: No module named '{module}'"


@pytest.mark.parametrize(
    "source",
    [PROOF, UNITTEST, "from shop.maths import double\nassert double(3) == 6\n"],
    ids=["function", "unittest", "script"],
)
@pytest.mark.parametrize("with_pytest", [True, False])
def test_each_style_of_proof(repo, source, with_pytest):
    head = shop(repo.venv(with_pytest)).assert_regression(source, "proof.py")
    assert "ssert" in head.summary
    assert "bugbot" not in head.output


def test_without_any_environment(repo_in_each_sandbox):
    shop(repo_in_each_sandbox).assert_regression(PROOF, "proof.py")


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def test_it(:\n", "SyntaxError"),
        ("import pytest\n@pytest.mark.skip\ndef test_it(): assert False\n", "skipped"),
        ("import pytest\npytest.importorskip('absent')\ndef test_it(): assert False\n", "skipped"),
        ("def helper():\n    def test_it(): assert False\n", "no test"),
        ("def test_it(absent): pass\n", "fixture absent is missing"),
        ("async def test_it(): assert False\n", "async"),
    ],
)
def test_a_proof_that_does_not_run_is_an_error(repo, source, why):
    shop(repo.venv())
    run = repo.bench().run_proof(repo.head, "tests/test_proof.py", source.encode())
    assert run.status == "error"
    assert why in run.summary


@pytest.mark.parametrize("with_pytest", [True, False])
@pytest.mark.parametrize("head", ["raise ValueError('at import')\n", "def double(:\n"])
def test_code_that_does_not_import_fails_the_proof(repo, with_pytest, head):
    run = shop(repo.venv(with_pytest), head=head).assert_regression(PROOF, "proof.py")
    assert run.summary.startswith(("ValueError: at import", "SyntaxError")), run


def test_a_crash_of_the_interpreter_fails_the_proof(repo):
    shop(repo.venv(), head="import os\ndef double(x): os._exit(0)\n").assert_regression(PROOF, "proof.py")


def test_a_hang_fails_the_proof(repo):
    shop(repo.venv(False), head="def double(x):\n    while True: pass\n")
    assert repo.assert_regression(PROOF, "proof.py", proof_seconds=2).summary == "timed out"


def test_proofs_run_although_the_test_set_up_is_broken(repo):
    broken = {"tests/conftest.py": "import absent\n", "pytest.ini": "[pytest]\naddopts = --cov=shop\n"}
    assert "src/shop/maths.py" in shop(repo.venv(), **broken).assert_regression(PROOF, "proof.py").loaded


def test_generated_files_are_borrowed_but_not_other_ignored_ones(repo_in_each_sandbox):
    repo = repo_in_each_sandbox.venv(False)
    repo.write({".git/info/exclude": "secrets.py\n", "src/shop/_version.py": "V = 1\n", "src/shop/secrets.py": ""})
    shop(repo).assert_regression("from shop._version import V\n" + PROOF, "proof.py")
    assert repo.prove("import shop.secrets", "proof.py")[1].status == "failed"


def test_a_linked_worktree_uses_the_main_environment(repo_in_each_sandbox):
    repo = repo_in_each_sandbox.venv(editable="odd")
    repo.write({"odd/shop/_version.py": ""})
    shop(repo, "odd/").git("worktree", "add", "-q", "../linked")
    repo.path = repo.folder / "linked"
    repo.assert_regression("import pytest, shop._version\n" + PROOF, "proof.py")


def test_check_sees_that_an_installed_copy_would_be_imported(repo):
    shop(repo.venv(False), "odd/")
    (repo.site_packages / "shop").mkdir()
    (repo.site_packages / "shop/__init__.py").touch()
    (problem,) = repo.bench().check(repo.head, repo.changed)
    assert "`import shop` loads" in problem
    repo.assert_regression(PROOF, "proof.py", env={"PYTHONPATH": "odd"})


def test_a_committed_environment_is_not_used(repo):
    marker = repo.folder / "was-run"
    repo.write({"venv/bin/python": f"#!/bin/sh\ntouch '{marker}'\n", "venv/pyvenv.cfg": f"home = {repo.folder}/bin\n"})
    (repo.path / "venv/bin/python").chmod(0o755)
    shop(repo).assert_regression(PROOF, "proof.py")
    assert "venv/bin" not in repo.bench().advice(repo.head)[0]
    assert not marker.exists()


def test_pyenv_version_file(repo, monkeypatch):
    repo.venv(False)
    (repo.folder / "pyenv/versions").mkdir(parents=True)
    (repo.path / ".venv").rename(repo.folder / "pyenv/versions/3.99.1")
    monkeypatch.setenv("PYENV_ROOT", str(repo.folder / "pyenv"))
    shop(repo, **{".python-version": "3.99\n"})
    repo.assert_regression("import sys\nassert sys.prefix.endswith('3.99.1')\n" + PROOF, "proof.py")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "tests/test_off_by_one.py"),
        ({"test/unit/test_a.py": PROOF, "test/unit/test_b.py": PROOF}, "test/unit/test_off_by_one.py"),
        ({"shop/tests/test_a.py": PROOF, "blog/tests/test_a.py": PROOF}, "shop/tests/test_off_by_one.py"),
        ({"pytest.ini": "[pytest]\npython_files = check_*.py\n"}, "tests/check_off_by_one.py"),
    ],
)
def test_placement(repo, files, expected):
    shop(repo, "", **files)
    assert repo.bench().place_proof(repo.head, "../../test_Off-by-one.py", "shop/maths.py") == expected
    assert expected.rpartition("/")[0] + "/" in repo.bench().describe(repo.head, repo.changed)
