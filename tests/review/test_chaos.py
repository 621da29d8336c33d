"""Runs with random kills and agent failures end in the same findings as an undisturbed run."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest
from support import repos

QUICK_SEEDS, ALL_SEEDS = 3, 200


def attempt(repo, seed, rate, seconds, flags):
    argv = [sys.executable, "-m", "support.unruly", str(seed), str(rate), str(seconds), *flags]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(argv, cwd=repo.path, env=env, capture_output=True, text=True)
    assert done.returncode in (1, 3, -9), done.stderr
    return None if done.returncode == -9 else json.loads(done.stdout or pytest.fail(done.stderr))


def essence(report):
    fields = ("id", "title", "priority", "outcome", "status", "fix")
    findings = sorted([finding[name] for name in fields] for finding in report["findings"])
    return report["verdict"], report["gates"], report["branch"], findings


@pytest.fixture(scope="module")
def undisturbed():
    return {}


@pytest.mark.parametrize(
    "seed", [n if n < QUICK_SEEDS else pytest.param(n, marks=pytest.mark.heavy) for n in range(ALL_SEEDS)]
)
def test_disturbed_run(seed, buggy, tmp_path, undisturbed):
    flags = ("--fix",) if seed % 4 == 0 else ()
    if flags not in undisturbed:
        started = time.monotonic()
        report = attempt(repos.calculator(tmp_path / "calm", repos.BUGGY), 0, 0, 600, flags)
        undisturbed[flags] = essence(report), time.monotonic() - started
    expected, seconds = undisturbed[flags]
    assert len(expected[3]) == 2
    random, before = Random(seed), buggy.fingerprint()
    for number in range(3):
        attempt(buggy, f"{seed}:{number}", 0.04, random.uniform(0, seconds * 0.6), flags)
    assert essence(attempt(buggy, 0, 0, 600, flags)) == expected
    assert buggy.fingerprint() == before
    assert not list(buggy.run.folder.rglob("tmp*"))
