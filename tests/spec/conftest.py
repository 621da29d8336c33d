import shutil

import pytest
from spec.notes_api import SPEC, Cast, next_wave
from support.repos import Repo

from bugbot.spec import searching


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(searching, "SEQUENCES", 32)


@pytest.fixture
def design(tmp_path):
    """A repository with the design of `notes_api`, and a file that no agent may see."""
    repo = Repo(tmp_path / "repo")
    repo.commit({"api.md": SPEC, "answers.txt": "the-private-list"})
    return repo


@pytest.fixture(scope="session")
def saved_run(tmp_path_factory):
    return tmp_path_factory.mktemp("modelled") / "repo"


@pytest.fixture
def modelled(saved_run, tmp_path, request):
    """The same with its model made and searched, and the first attackers waiting."""
    if not saved_run.exists():
        repo = request.getfixturevalue("design")
        for _ in ("extractor", "modeller"):
            Cast().act(*next_wave(repo))
        next_wave(repo)
        shutil.rmtree(repo.run.folder / "briefs")
        shutil.copytree(repo.path, saved_run)
    return Repo(shutil.copytree(saved_run, tmp_path / "copy"))
