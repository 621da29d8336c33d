"""Our own ruff, on the host: it executes nothing, and reads no setting or suppression of the repository."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from bugbot.prepass.results import Hit
from bugbot.toolchains.base import CannotRun
from bugbot.toolchains.outcomes import headline
from bugbot.toolchains.tree import DATA_FOLDERS, TEST_FOLDERS, Tree, in_folder_named

if TYPE_CHECKING:
    from ast_grep_py import SgNode

RULES = "F,E9,B,PLE,ASYNC2,PLW0127,PLW0128,PLW0177,PLW0711,RUF006,RUF016,RUF034,TC004"
STYLE_RULES = "F401,F403,F405,F541,B007,B009,B010,B011,B017,B024,B027,B028,B904,B905"
NEWEST_PYTHON = "py315"  # so that no valid new syntax is called an error
WILL_NOT_COMPILE = frozenset(
    {"invalid-syntax", "F404", "F407", "F622", "F701", "F702", "F706", "F707", "PLE0115", "PLE0117", "PLE0118"}
)
UNDEFINED = frozenset({"F821", "F823"})


class _Position(Struct):
    row: int


class _Message(Struct):
    filename: str
    code: str | None
    message: str
    location: _Position


def check(tree: Tree, files: Sequence[str]) -> list[Hit]:
    """Raises CannotRun. The files are copied, so that ruff meets no link and no odd name."""
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    if not files:
        return []
    with tempfile.TemporaryDirectory(prefix="bugbot-ruff-") as folder:
        for number, file in enumerate(files):
            copy = Path(folder, str(number), "__init__.py" if file.endswith("__init__.py") else "module.py")
            copy.parent.mkdir()
            copy.write_text(tree.text(file), encoding="utf-8", newline="")
        options = ["--isolated", "--no-cache", "--ignore-noqa", "--no-respect-gitignore", "--exit-zero", "--no-fix"]
        options += [f"--select={RULES}", f"--ignore={STYLE_RULES}", f"--target-version={NEWEST_PYTHON}"]
        try:
            command = [find_ruff_bin(), "check", *options, "--output-format=json", "."]
            done = subprocess.run(command, cwd=folder, env={}, capture_output=True, timeout=120)
            messages = msgspec.json.decode(done.stdout, type=list[_Message])
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CannotRun(f"{error}. Install bugbot again") from error
        except msgspec.DecodeError as error:
            raise CannotRun(f"{headline(os.fsdecode(done.stderr))}. Install bugbot again") from error
    hits = []
    for each in messages:
        file, code = files[int(Path(each.filename).parent.name)], each.code or "invalid-syntax"
        hits.append(Hit(tool="ruff", code=code, file=file, line=each.location.row, message=each.message, certain=False))
    return hits


def mark_certain(hits: Sequence[Hit], old_hits: Sequence[Hit], tree: Tree, renamed: Mapping[str, str]) -> list[Hit]:
    """Flag the new hits that prove that code cannot work. Of a file's syntax errors only the first is kept."""
    unparsable = {hit.file for hit in old_hits if hit.code == "invalid-syntax"}  # a template, or Python 2
    old_names = {(hit.file, hit.message) for hit in old_hits if hit.code in UNDEFINED}  # supplied from outside
    kept, broken = [], set()
    for hit in hits:
        if hit.code == "invalid-syntax":
            if hit.file in broken:
                continue
            broken.add(hit.file)
        kept.append(hit)
        old_file = renamed.get(hit.file, hit.file)
        if _may_be_broken_on_purpose(hit.file) or old_file in unparsable:
            continue
        if hit.code in WILL_NOT_COMPILE:
            hit.certain = True
        elif hit.code in UNDEFINED and (old_file, hit.message) not in old_names:
            hit.certain = _raises_name_error(hit, tree)
    return kept


def _may_be_broken_on_purpose(file: str) -> bool:
    """Test data, templates and snippets. A test that really cannot work shows up in the suite."""
    folders = DATA_FOLDERS | TEST_FOLDERS | {"testing", "templates", "template", "docs", "doc", "snippets"}
    return in_folder_named(file, folders) or "{{" in file or os.path.basename(file).startswith("test_")


def _raises_name_error(hit: Hit, tree: Tree) -> bool:
    """Whether the name is evaluated, unguarded, and nothing in the project can have supplied it."""
    from ast_grep_py import SgRoot

    match = re.search(r"`(\w+)`", hit.message)
    source = tree.text(hit.file)
    if not match or re.search(r"(globals|locals|vars)\(\)(\[.*\] *=|\.update|\.setdefault)|\bexec\(", source):
        return False
    name = re.escape(match[1])
    if match[1] in ("WindowsError", "get_ipython", "display", "reveal_type") or _is_project_builtin(name, tree):
        return False
    for use in SgRoot(source, "python").root().find_all(kind="identifier", regex=f"^{name}$"):
        if use.range().start.line + 1 == hit.line and not any(map(_shields, use.ancestors())):
            return True
    return False


def _shields(node: "SgNode") -> bool:
    """An annotation may never be evaluated, and a version or platform test may keep a branch from running."""
    if node.kind() == "try_statement":
        handlers = [child.text().partition(":")[0] for child in node.children() if child.kind() == "except_clause"]
        return any("NameError" in handler for handler in handlers)
    if node.kind() in ("if_statement", "conditional_expression"):
        condition = node.field("condition") or node
        return bool(
            re.search(r"TYPE_CHECKING|version_info|PY[23]|\b(globals|locals|dir)\(\)|^False$", condition.text())
        )
    return node.kind() == "type"


def _is_project_builtin(name: str, tree: Tree) -> bool:
    installs = rf"builtins_*(\.{name} *=|(\.__dict__)?\[['\"]{name}['\"]\] *=|, *['\"]{name}['\"])"
    if name in ("_", "ngettext"):
        installs += r"|gettext\.install\(|translation.*\.install\("
    declared = rf"builtins *=[ \[]*[^\]=]*(?<!\w){name}(?!\w)"
    return any(
        re.search(installs if file.endswith(".py") else declared, tree.text(file))
        for file in tree.files
        if file.endswith((".py", "ruff.toml", "pyproject.toml", "setup.cfg", ".flake8", "tox.ini"))
    )
