"""One real review of the buggy calculator, made once. Each test gets a copy of the repository with its state."""

import shutil

import pytest
from support import repos
from support.cast import Cast, review


@pytest.fixture(scope="session")
def first_review(tmp_path_factory):
    return tmp_path_factory.mktemp("reviewed") / "repo"


@pytest.fixture
def reviewed(first_review, tmp_path, user_config):
    """Built here and not in the session's fixture, which would lack each test's own git settings."""
    user_config("hunters: 1")
    if not first_review.exists():
        repo = repos.calculator(first_review, repos.BUGGY)
        assert review(repo, Cast())["verdict"] == "BUGS_FOUND"
    return repos.Repo(shutil.copytree(first_review, tmp_path / "repo", symlinks=True))


@pytest.fixture
def unfinished(harmless, user_config):
    """A run that found nothing because nobody looked."""
    user_config("sandbox: {backend: none}")
    assert harmless.bugbot("review", "--agent", "none").code == 3
    return harmless
