"""Programs and files of other projects that tests check against. Without one a test skips, but fails in CI."""

import os
import shutil
import subprocess
import sys

import pytest


def give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    beside_python = shutil.which(name, path=os.path.dirname(sys.executable))
    return beside_python or shutil.which(name) or give_up(f"{name} is not on PATH")


def npm_package(spec, folder):
    """The files of one package, unpacked in `folder`. None of its scripts run."""
    command = [program("npm"), "pack", "--silent", "--prefer-offline", "--fetch-retries=0", "--ignore-scripts", spec]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        give_up(f"npm could not fetch {spec}")
    subprocess.run(["tar", "xzf", done.stdout.strip()], cwd=folder, check=True)
    return folder / "package"
