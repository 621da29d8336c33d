"""The comparison with a plain agent: blind, and counted by running."""

import json
import subprocess
import sys
from pathlib import Path

from support.repos import Repo

SCRIPT = Path(__file__).parents[2] / "benchmarks/build/compare.py"
CASES = """import deep_merge

def test_later_wins__1():
    assert deep_merge.deep_merge({1: 1}, {1: 2}) == {1: 2}

def test_later_wins__2():
    assert deep_merge.deep_merge({}, {1: 2}) == {1: 2}

def test_one_layer__1():
    assert deep_merge.deep_merge({1: 1}) == {1: 1}
"""


def compare(*words):
    return subprocess.check_output([sys.executable, SCRIPT, *words], text=True)


def test_failing_inputs_are_counted_for_the_right_side(tmp_path):
    folder = tmp_path / "merge"
    assert f"{folder}/plain/SPEC.md" in compare("setup", "deep_merge", folder)
    (folder / "plain/deep_merge.py").write_text("def deep_merge(*layers):\n    return layers[0]  # plain\n")
    ours = Repo(folder / "ours")
    ours.git("checkout", "-qb", "bugbot/main-build-0")
    ours.commit({"deep_merge.py": '"""ours"""\ndef deep_merge(*layers):\n    return layers[-1]\n'})
    shown = [compare("blind", folder), *(file.read_text() for file in folder.glob("blind/[AB]/*"))]
    assert len(shown) == 3 and not any("ours" in text or "# plain" in text for text in shown)
    (folder / "blind/cases.py").write_text(CASES)
    score = json.loads(compare("score", folder))
    assert (score["ours"]["failing_inputs"], score["plain"]["failing_inputs"], score["plain"]["causes"]) == (0, 2, 1)
    assert (score["inputs"], score["at_most_a_quarter"]) == (3, True)
