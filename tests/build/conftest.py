import sys
from pathlib import Path

import pytest
from support.repos import Repo

sys.path.insert(0, str(Path(__file__).parent))  # for crew.py


@pytest.fixture
def empty(tmp_path, user_config):
    """A repository with no commit. One hunter a round keeps the tests quick."""
    user_config("hunters: 1")
    return Repo(tmp_path / "repo")
