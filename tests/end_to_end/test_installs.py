"""A wheel and a git URL each give a bugbot that reviews a repository. Building needs a package index."""

import json
import shutil
import subprocess
import sys

import pytest
from end_to_end.checkout import copy_checkout, dependencies_wheel
from end_to_end.model_cast import ONE_BUG
from support import repos
from support.cast import COMMAND, LOW_CLAMP


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["lent", pytest.param("fetched", marks=pytest.mark.heavy)])
def environment(request, tmp_path_factory):
    """One for both installs, with the flags for pip. Lending the dependencies saves half a minute."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    if request.param == "lent":
        run(folder / "bin/pip", "install", dependencies_wheel(folder))
    return folder / "bin", ["--ignore-installed", *["--no-deps"] * (request.param == "lent")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_bugbot_reviews_a_repository(source, environment, tmp_path, user_config):
    environment, flags = environment
    checkout, pip = copy_checkout(tmp_path / "checkout"), environment / "pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout)
        (package,) = tmp_path.glob("*.whl")
    else:
        repos.Repo(checkout).commit({})
        package = f"git+{checkout.as_uri()}"
    for earlier in environment.parent.glob("lib/*/site-packages/bugbot*"):
        shutil.rmtree(earlier)
    run(pip, "install", "--no-compile", *flags, package)
    checkout.rename(tmp_path / "gone")
    repo = repos.calculator(tmp_path / "repo", ONE_BUG)
    user_config("hunters: 1")

    command = [environment / "bugbot", "review", "--agent-command", COMMAND, "--format", "json"]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)

    assert done.returncode == 1, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert [(row["title"], row["outcome"]) for row in report["findings"]] == [(LOW_CLAMP.title, "regression")]
    assert report["tests"]["passed"] == 2
    assert [gate["name"] for gate in report["gates"] if not gate["holds"]] == ["findings"]
    assert run(environment / "python", "-c", "import bugbot; print(bugbot.__file__)").startswith(
        str(environment.parent)
    )
