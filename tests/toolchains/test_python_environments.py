"""Real installers, which download packages."""

import os
import shutil
import sys

import pytest

pytestmark = pytest.mark.heavy

GOOD, BAD = "def double(x):\n    return x * 2\n", "def double(x):\n    return x + 2\n"
PROOF = "from shop.maths import double\n\ndef test_double():\n    assert double(3) == 6\n"
PROJECT = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n"
BACKENDS = {
    "setuptools": "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n",
    "hatchling": "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n",
    "poetry": "[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n",
}


def shop(repo, folder, backend="setuptools", more=None):
    base = {
        "pyproject.toml": PROJECT + BACKENDS[backend],
        f"{folder}shop/__init__.py": "",
        f"{folder}shop/maths.py": GOOD,
    }
    return repo.change(base | (more or {}), {f"{folder}shop/maths.py": BAD, f"{folder}shop/fresh.py": ""})


def pip(repo, *arguments, venv=".venv"):
    repo.run(sys.executable, "-m", "venv", venv)
    repo.run(repo.path / venv / "bin/python", "-m", "pip", "install", "-q", *arguments)
    return repo.path / venv / "bin"


def check_isolation(repo, prefix):
    repo.assert_regression(f"import sys\nassert {prefix!r} in sys.prefix, sys.prefix\n{PROOF}", "proof.py")
    assert [run.status for run in repo.prove("import shop.fresh", "proof.py")] == ["failed", "passed"]


@pytest.mark.parametrize(
    ("folder", "options"),
    [("", ["-e", "."]), ("src/", ["."]), ("src/", ["-e", ".", "--config-settings", "editable_mode=strict"])],
    ids=["editable-finder", "installed-copy", "editable-strict"],
)
def test_pip(repo_in_each_sandbox, folder, options):
    repo = shop(repo_in_each_sandbox, folder)
    pip(repo, *options)
    check_isolation(repo, ".venv")


def test_uv(repo_in_each_sandbox):
    repo = shop(repo_in_each_sandbox, "src/", "hatchling")
    repo.run(pip(repo, "uv", venv="../tools") / "uv", "sync", "--python", sys.executable)
    check_isolation(repo, ".venv")


def test_poetry(repo, monkeypatch):
    monkeypatch.setenv("POETRY_CACHE_DIR", str(repo.folder / "poetry"))
    shop(repo, "", "poetry").run(pip(repo, "poetry", venv="../tools") / "poetry", "install")
    check_isolation(repo, "poetry/virtualenvs/shop-")


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_conda(repo, monkeypatch):
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(repo.folder / "mamba"))
    spec = "name: bugbot-shop\nchannels: [conda-forge]\ndependencies: [python=3.12]\n"
    shop(repo, "src/", more={"environment.yml": spec})
    repo.run("micromamba", "create", "-qy", "-f", "environment.yml", env={"HOME": str(repo.folder)})
    check_isolation(repo, "envs/bugbot-shop")


@pytest.mark.parametrize("version", ["3.7", "3.8", "3.13"])
def test_pyenv(repo, version):
    root = os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv"))
    if not os.path.isdir(f"{root}/versions") or not any(
        name.startswith(f"{version}.") for name in os.listdir(f"{root}/versions")
    ):
        pytest.skip(f"needs pyenv with Python {version}")
    check_isolation(shop(repo, "src/", more={".python-version": version}), f"versions/{version}.")


EXTENSION = """
    #include <Python.h>
    static PyObject *twice(PyObject *self, PyObject *x) { return PyLong_FromLong(PyLong_AsLong(x) * 2); }
    static PyMethodDef methods[] = {{"twice", twice, METH_O, ""}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "", -1, methods};
    PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
SETUP = "from setuptools import Extension, setup\nsetup(ext_modules=[Extension('shop.fast', ['src/shop/fast.c'])])\n"


def test_compiled_extension(repo_in_each_sandbox):
    repo = shop(repo_in_each_sandbox, "src/", more={"setup.py": SETUP, "src/shop/fast.c": EXTENSION})
    pip(repo, "-U", "setuptools", "-e", ".")
    repo.assert_regression(f"import shop.fast\n{PROOF}", "proof.py")

    repo.change({}, {"src/shop/fast.c": EXTENSION.replace("* 2", "+ 2")})
    (problem,) = repo.bench().check(repo.head, repo.changed)
    build = "python setup.py build_ext --inplace"
    assert build in problem
    repo.assert_regression("from shop.fast import twice\nassert twice(3) == 6", "proof.py", setup=build)


MODELS = """
    from django.db import models

    class Item(models.Model):
        name = models.TextField()

    def find(name):
        return Item.objects.filter(name__iexact=name).count()
"""
DJANGO_TEST = """
    from django.db import connection
    from django.test import TestCase
    from shop.models import Item, find

    class Finding(TestCase):
        def test_ignores_case(self):
            Item.objects.create(name="Tea")
            self.assertEqual(find("tea"), 1)

        def test_database(self):
            self.assertEqual(connection.vendor, "postgresql")
"""
DJANGO = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY = "test"
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "HOST": "localhost"}}
    """,
    "requirements.txt": "django\npsycopg[binary]\n",
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "shop/tests.py": DJANGO_TEST,
}


@pytest.mark.skipif(not shutil.which("postgres"), reason="needs PostgreSQL")
def test_django_with_postgres(repo):
    repo.change(DJANGO, {"shop/models.py": MODELS.replace("__iexact", "")})
    pip(repo, "-r", "requirements.txt")
    assert any("services: [postgres]" in line for line in repo.bench().advice(repo.head))
    assert "`services`" in repo.suites().problems[0]

    report = repo.suites(services=["postgres"])
    assert [failure.id for failure in report.new_failures] == ["shop/tests.py::Finding.test_ignores_case"]
    assert (report.passed, report.problems) == (1, [])
    assert repo.assert_regression(DJANGO_TEST, "proof.py", services=["postgres"]).summary == "AssertionError: 0 != 1"


def test_mypy_with_the_settings_of_base(repo):
    old = "def old() -> int:\n    return ''\n"
    head = {"a.py": f"def new() -> str:\n    return 1\n\n{old}", "mypy.ini": "[mypy]\nignore_errors = True\n"}
    repo.change({"pyproject.toml": "[tool.mypy]\n", "a.py": old}, head)
    pip(repo, "mypy")
    assert [(hit.tool, hit.code, hit.line) for hit in repo.lint().hits] == [("mypy", "return-value", 2)]
