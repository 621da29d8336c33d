"""A copy of this project as a user gets it, and its dependencies without an index."""

import shutil
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIPPED = (".claude", ".claude-plugin", "agents", "angles", "bin", "scripts", "skills", "src")
FILES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "requirements.lock")


def copy_checkout(target):
    for name in SHIPPED:
        shutil.copytree(ROOT / name, target / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, target)
    return target


def dependencies_wheel(folder):
    """A wheel that lends an environment the libraries of this one, and its ruff, but not its bugbot."""
    wheel = folder / "lent-1-py3-none-any.whl"
    ruff = zipfile.ZipInfo("lent-1.data/scripts/ruff")
    ruff.external_attr = 0o100755 << 16
    files = {
        "lent.pth": f"{sysconfig.get_path('purelib')}\n",
        ruff: f"#!/bin/sh\nexec '{sysconfig.get_path('scripts')}/ruff' \"$@\"\n",
        "lent-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lent\nVersion: 1\n",
        "lent-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "lent-1.dist-info/RECORD": "lent-1.data/scripts/ruff,,\n",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return wheel
