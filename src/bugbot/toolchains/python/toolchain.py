"""Python projects."""

import fnmatch
import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bugbot.sandbox.base import SCRATCH, TREE
from bugbot.text import decode, is_under
from bugbot.toolchains.base import GUEST, CannotRun, Site, Toolchain, Tools, nearest_test, proof_name
from bugbot.toolchains.host import installation
from bugbot.toolchains.outcomes import (
    LOADED,
    RESULTS,
    ProofRun,
    TestRun,
    headline,
    not_run,
    proof_from_script,
    proof_from_tests,
    read_loaded,
    read_records,
    setup_cause,
)
from bugbot.toolchains.projects import packages
from bugbot.toolchains.python.interpreter import Interpreter, find_interpreter
from bugbot.toolchains.tree import TEST_FOLDERS, Tree, ancestors, in_folder_named, join, relative, stem, upwards

RUNNER = 'python "$BUGBOT_GUEST/bugbot_run.py"'
RECORDING = {"BUGBOT_RESULTS": f"{SCRATCH}/{RESULTS}"}
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
NATIVE_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
BINARIES = (".so", ".dylib")
# Other ignored modules, such as local_settings.py, may hold secrets.
GENERATED = re.compile(r"(_*version_*|_build\w*|\w+_pb2(_grpc)?)\.py|.*\.egg-info")
HAS_TESTS = re.compile(r"^\s*(async +)?def test|^class \w+\(.*Test", re.MULTILINE)
# These would fail on base and head alike, and pass for an old bug.
UNRUNNABLE = re.compile(r"(fixture \w+|module pytest|an async plug-in for pytest) is missing")


class Python(Toolchain):
    name = "Python"
    suffixes = (".py",)
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini")

    def package_root(self, tree: Tree, path: str) -> str | None:
        root = super().package_root(tree, path)
        # Inside a package, setup.py and manage.py are ordinary modules.
        if root and tree.has(root, "__init__.py") and not tree.has(root, "pyproject.toml"):
            outer = self.package_root(tree, root)
            return root if outer is None else outer
        return root

    def package_name(self, tree: Tree, folder: str) -> str:
        text = "\n".join(tree.text(join(folder, name)) for name in self.manifests[:3])
        match = re.search(r"^\s*name *= *['\"]?([\w.-]+)", text, re.MULTILINE)
        return match[1] if match else ""

    def is_test(self, tree: Tree, file: str) -> bool:
        name = posixpath.basename(file)
        # Inside a package, test.py and testing.py are helpers for the package's users.
        prefixes = ("test_", "tests") if tree.has(posixpath.dirname(file), "__init__.py") else ("test",)
        named = name.startswith(prefixes) or name.endswith(("_test.py", "_tests.py"))
        candidate = name != "conftest.py" and (named or in_folder_named(file, TEST_FOLDERS))
        return candidate and bool(HAS_TESTS.search(tree.text(file)))

    def tools(self, site: Site) -> Tools:
        python = find_interpreter(self.host, site.tree, site.root)
        tools = Tools(
            label=f"{python.program}, {self._runner(site, python)}",
            readable=[*python.base_folders(), *python.user_packages()],
            stamps=[python.program, *python.package_folders()],
        )
        program = str(python.program)
        if python.prefix.is_relative_to(self.host.checkout):
            tools.borrowed.append(python.prefix.relative_to(self.host.checkout).as_posix())
            tools.readable = [path for path in tools.readable if not path.is_relative_to(python.prefix)]
        else:
            tools.readable += installation(python.prefix)
        tools.path = [str(python.program.parent)]
        if python.program.name != "python":
            tools.path.insert(0, f"{SCRATCH}/.bin")
            links = (f'ln -s {shlex.quote(program)} "$HOME/.bin/{name}"' for name in ("python", "python3"))
            tools.prelude.append(" && ".join(['mkdir -p "$HOME/.bin"', *links]))
        for path, origin in self._build_products(site).items():
            if origin == self.host.checkout:
                tools.borrowed.append(path)
            else:
                tools.readable.append(origin / path)
                tools.prelude.append(shlex.join(["cp", "-R", str(origin / path), f"./{path}"]))
            tools.stamps.append(origin / path)
        folders = [GUEST, *self._import_roots(site)]
        tools.env = {
            "PYTHONPATH": ":".join(posixpath.join(TREE, folder).rstrip("/") for folder in folders),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",  # test ids made from sets must agree between runs
            "PYTHONUNBUFFERED": "1",
            "BUGBOT_ORIGINS": json.dumps([str(origin) for origin in self.host.origins]),
        }
        for folder in python.user_packages():
            tools.env["PYTHONUSERBASE"] = str(folder.parents[2])
        return tools

    def _import_roots(self, site: Site) -> list[str]:
        """These come before installed copies. Editable installs are redirected by guest/sitecustomize.py."""
        tree, roots = site.tree, []
        for package in dict.fromkeys([site.root, *packages(self, tree), ""]):
            sources = [join(package, name) for name in ("src", "lib", "python")]
            sources = [folder for folder in sources if folder in tree.folders and not tree.has(folder, "__init__.py")]
            sources = [folder for folder in sources if any(file.endswith(".py") for file in tree.under(folder))]
            roots += [*sources, package] if package == site.root else sources or [package]
        return [folder for folder in roots if ":" not in folder]

    def _build_products(self, site: Site) -> dict[str, Path]:
        """Ignored files of the checkout without which the code does not import."""
        products = {}
        for path, origin in self.host.ignored.items():
            folder, name = posixpath.split(path)
            # A compiled copy of a module would hide the snapshot's source; `setup` builds its own binaries.
            binary = name.endswith(BINARIES) and not site.has_setup and not site.tree.has(folder, f"{stem(name)}.py")
            wanted = binary or (GENERATED.fullmatch(name) and not (site.has_setup and name.endswith(".egg-info")))
            if wanted and folder in site.tree.folders and path not in site.tree.files:
                products[path] = origin
        return products

    def _runner(self, site: Site, python: Interpreter) -> str:
        tree = site.tree
        if "django" in tree.text(join(site.root, "manage.py")) and not python.has_module("pytest_django"):
            return "django"
        tests = self.test_files(tree, site.root)
        # Only unittest follows a package whose __init__.py gathers tests from files of any name.
        if tests and not any(_collected_by_name(test) for test in tests) and not _file_patterns(tree, site.root):
            return "unittest"
        return "pytest" if python.has_module("pytest") else "unittest"

    def runner(self, site: Site) -> str:
        return self._runner(site, find_interpreter(self.host, site.tree, site.root))

    def build_command(self, site: Site) -> str:
        builds = "ext_modules" in site.tree.text(join(site.root, "setup.py"))
        return "python setup.py build_ext --inplace" if builds else ""

    def check(self, site: Site, changed: Sequence[str]) -> list[str]:
        tree = site.tree
        own = [file for file in changed if file in tree.files and self.project_root(tree, file) == site.root]
        modules = {
            module_name(tree, file): file for file in own if file.endswith(".py") and not self.is_test(tree, file)
        }
        result = site.run(
            f"{RUNNER} locate", files={f"{GUEST}/modules.json": json.dumps(modules).encode()}, collect=[RESULTS]
        )
        if RESULTS not in result.collected:
            raise CannotRun(
                f"Python does not start in the sandbox ({headline(result.output)}). "
                "Create the project's .venv again, or add the folder that it needs to `sandbox.read`"
            )
        problems = [
            f"`import {name}` loads {where}, not the reviewed code. "
            "Install the project as editable, or set `env: {PYTHONPATH: FOLDER}` to its source folder."
            for name, where in (line.split(" ", 1) for line in decode(result.collected[RESULTS]).splitlines())
        ][:1]
        native = [file for file in changed if file.endswith(NATIVE_SOURCES) and is_under(file, site.root)]
        if native and any(path.endswith(BINARIES) for path in self._build_products(site)):
            problems.append(
                f"{native[0]} changed, but base and head would both load the extension that is built in the checkout. "
                f"Set `setup` to build it, such as `{self.build_command(site) or 'make'}`."
            )
        return problems

    def describe(self, site: Site, near: str) -> str:
        try:
            runner = self.runner(site)
        except CannotRun as error:
            return f"Python code cannot be run here: {error}."
        style = {
            "pytest": "`def test_*` functions with plain asserts",
            "unittest": "`def test_*` functions or unittest.TestCase classes; do not import pytest",
            "django": "django.test.TestCase classes, or `def test_*` functions that use no database",
        }[runner]
        folder = posixpath.dirname(self.place_proof(site.tree, "proof.py", near))
        return (
            f"Python, tested with {runner}; `python` is the project's interpreter and imports the snapshot.\n"
            f"A proof is one self-contained .py file of {style}. It will be placed in {folder or '.'}/."
        )

    def place_proof(self, tree: Tree, filename: str, near: str) -> str:
        root = self.project_root(tree, near)
        neighbour = nearest_test(self.test_files(tree, root), near)
        folder = posixpath.dirname(neighbour) if neighbour else join(root, "tests")
        prefixes = [pattern[:-4] for pattern in _file_patterns(tree, root) if re.fullmatch(r"\w+\*\.py", pattern)]
        prefix = prefixes[0] if prefixes and not any("test_".startswith(each) for each in prefixes) else "test_"
        return join(folder, f"{prefix}{proof_name(filename)}.py")

    def prove(self, site: Site, path: str, source: bytes) -> ProofRun:
        text = decode(source)
        runner = self.runner(site) if HAS_TESTS.search(text) else "script"
        if runner == "unittest" and re.search(r"^(import|from) pytest\b", text, re.MULTILINE):
            runner = "pytest"
        result = site.run(
            f"{RUNNER} prove {runner} {shlex.quote(relative(path, site.root))}",
            files={path: source},
            env={**RECORDING, "BUGBOT_LOADED": f"{SCRATCH}/{LOADED}"},
            collect=[RESULTS, LOADED],
        )
        if runner == "script" or result.exit_code in (126, 127):
            proof = proof_from_script(result)
        else:
            run = read_records(result)
            # The runner goes on without a conftest.py that does not load.
            run.outcomes = {key: outcome for key, outcome in run.outcomes.items() if stem(key) != "conftest"}
            proof = proof_from_tests(run, result)
        if proof.status == "failed" and UNRUNNABLE.fullmatch(cause := setup_cause(proof.output)):
            return not_run(cause, proof.output)
        return replace(proof, loaded=None if site.has_setup else read_loaded(result, site.tree.files | {path}))

    def test(self, site: Site, only: Sequence[str] | None) -> TestRun:
        tree, runner = site.tree, self.runner(site)
        tests = self.test_files(tree, site.root)
        if runner == "unittest" and any(re.search(r"^(import|from) pytest\b", tree.text(t), re.M) for t in tests):
            python = find_interpreter(self.host, tree, site.root)
            if not python.has_module("pytest"):
                return TestRun(problem=f"they need pytest, which {python.program} lacks. Install the test dependencies")
            runner, only = "pytest", only or tests
        if only is not None and not set(only) <= set(tests):
            only = None
        arguments = [relative(file, site.root) for file in (tests if runner == "unittest" and not only else only or [])]
        if runner == "pytest" and not only:
            nested = {self.package_root(tree, file) for file in tree.under(site.root) if file.endswith(".py")}
            arguments = [
                f"--ignore={relative(folder, site.root)}" for folder in sorted(filter(None, nested - {site.root}))
            ]
        return read_records(
            site.run(f"{RUNNER} test {runner} {shlex.join(arguments)}", env=RECORDING, collect=[RESULTS])
        )


def _collected_by_name(file: str) -> bool:
    return any(fnmatch.fnmatch(posixpath.basename(file), pattern) for pattern in ("test_*.py", "*_test.py"))


def _file_patterns(tree: Tree, root: str) -> list[str]:
    """pytest's `python_files`."""
    text = "\n".join(tree.text(join(folder, name)) for folder in upwards(root) for name in PYTEST_SETTINGS)
    match = re.search(r"^python_files *=(.*(?:\n[ \t].*)*)", text, re.MULTILINE)
    return re.findall(r"[\w*/]+\.py", match[1]) if match else []


def module_name(tree: Tree, file: str) -> str:
    top = next((folder for folder in ancestors(file) if not tree.has(folder, "__init__.py")), "")
    return relative(file, top).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
