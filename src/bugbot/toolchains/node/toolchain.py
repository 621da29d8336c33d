"""JavaScript and TypeScript projects."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from bugbot.sandbox.base import SCRATCH, TREE, Result
from bugbot.text import decode
from bugbot.toolchains.base import GUEST, CannotRun, Site, Toolchain, Tools, check_starts, nearest_test, proof_name
from bugbot.toolchains.host import home_folder, installation, which
from bugbot.toolchains.node.runners import run_tests
from bugbot.toolchains.node.scripts import TestCommand, default_command, test_commands
from bugbot.toolchains.outcomes import (
    LOADED,
    ProofRun,
    TestRun,
    by_exit_code,
    not_run,
    proof_from_script,
    proof_from_tests,
    read_loaded,
)
from bugbot.toolchains.projects import packages
from bugbot.toolchains.tree import TEST_FOLDERS, Tree, in_folder_named, join, relative, stem, upwards

TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
RUNNERS = ("vitest", "jest", "mocha")
TEST_MARK = re.compile(r"[._-](test|spec)s?(?=\.\w+$)")
HAS_TESTS = re.compile(r"(?<![\w.$])(describe|it|test|suite)(\.\w+)*\s*[(`]")
NO_TESTS_IN_FILE = re.compile(r"No test suite found|must contain at least one test")
PARSE_FAILURE = re.compile(r"SyntaxError|Transform failed|[Pp]arse (fail|error)|Failed to parse|PARSE_ERROR|TS1\d\d\d")
WRONG_MODULE_KIND = {"is not defined in ES module scope": r"\brequire\(", "import statement outside": r"(?m)^import "}


class Manifest(Struct, rename="camel"):
    name: str = ""
    type: str = ""
    main: object = ""
    scripts: dict[str, object] = {}
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}

    @property
    def commands(self) -> dict[str, str]:
        """Without the placeholder that `npm init` writes."""
        return {
            name: text for name, text in self.scripts.items() if isinstance(text, str) and "no test spec" not in text
        }


def manifest(tree: Tree, folder: str) -> Manifest:
    try:
        return msgspec.json.decode(tree.text(join(folder, "package.json")), type=Manifest)
    except msgspec.DecodeError:
        return Manifest()


class Node(Toolchain):
    name = "Node"
    suffixes = (".js", ".mjs", ".cjs", ".jsx", *TYPESCRIPT)
    manifests = ("package.json",)

    def project_root(self, tree: Tree, path: str) -> str:
        """A workspace's member with no `test` script is tested from the nearest folder above it that has one."""
        own = self.package_root(tree, path) or ""
        return next((folder for folder in upwards(own) if "test" in manifest(tree, folder).commands), own)

    def package_name(self, tree: Tree, folder: str) -> str:
        return manifest(tree, folder).name

    def is_test(self, tree: Tree, file: str) -> bool:
        if TEST_MARK.search(file) or stem(file) in ("test", "tests"):
            return True
        return in_folder_named(file, TEST_FOLDERS) and bool(re.search(rf"{HAS_TESTS.pattern}|assert", tree.text(file)))

    def tools(self, site: Site) -> Tools:
        node = _find_node(site.tree, site.root)
        tools = Tools(
            label=f"{node}, {self._command(site).runner}",
            path=[posixpath.join(TREE, folder, "node_modules/.bin") for folder in upwards(site.root)],
            readable=installation(node.parent.parent),
            stamps=[node],
            env={
                "NODE_OPTIONS": f'--require "{TREE}/{GUEST}/preload.cjs"',
                "npm_config_update_notifier": "false",
                "npm_config_offline": "true",
            },
        )
        tools.path.append(str(node.parent))
        for path, origin in self._installed(site.tree).items():
            tools.stamps += [origin / path, origin / path / ".package-lock.json", origin / path / ".modules.yaml"]
            if origin == self.host.checkout:
                tools.borrowed.append(path)
            else:
                tools.readable.append(origin / path)
                tools.prelude.append(shlex.join(["node", f"{GUEST}/link-modules.cjs", str(origin / path), path]))
        return tools

    def _installed(self, tree: Tree) -> dict[str, Path]:
        """Each node_modules folder, with the origin that has it."""
        folders = {"", *(posixpath.dirname(file) for file in tree.files if file.endswith("/package.json"))}
        return {
            path: origin
            for origin in reversed(self.host.origins)
            for path in sorted(join(folder, "node_modules") for folder in folders)
            if (origin / path).is_dir() and path not in tree.folders and not (origin / path).is_symlink()
        }

    def has_package(self, site: Site, name: str) -> bool:
        installed = self._installed(site.tree)
        places = (join(folder, "node_modules") for folder in upwards(site.root))
        return any((installed[place] / place / name).exists() for place in places if place in installed)

    def _commands(self, site: Site) -> list[TestCommand]:
        if commands := test_commands(manifest(site.tree, site.root).commands):
            return commands
        if "test" in manifest(site.tree, site.root).commands:
            return []
        manifests = [manifest(site.tree, folder) for folder in upwards(site.root)]
        declared = [name for each in manifests for name in RUNNERS if name in each.dev_dependencies]
        return [default_command(declared[0] if declared else "node:test")]

    def _command(self, site: Site) -> TestCommand:
        """The runner for proofs: the project's if it is installed, else Node's own."""
        usable = [
            each for each in self._commands(site) if each.runner == "node:test" or self.has_package(site, each.runner)
        ]
        return usable[0] if usable else default_command("node:test")

    def _typescript_options(self, site: Site) -> list[str]:
        if self.has_package(site, "tsx"):
            return ["--import=tsx"]
        return ["--require=ts-node/register/transpile-only"] if self.has_package(site, "ts-node") else []

    def build_command(self, site: Site) -> str:
        """A package whose entry point is not in the tree has to be built before others can import it."""
        for folder in packages(self, site.tree):
            package = manifest(site.tree, folder)
            entry = join(folder, package.main) if isinstance(package.main, str) else ""
            if folder and "build" in package.commands and entry.endswith(".js") and entry not in site.tree.files:
                pnpm = site.tree.has("", "pnpm-workspace.yaml")
                return "pnpm -r run build" if pnpm else "npm run build --workspaces --if-present"
        return ""

    def check(self, site: Site, changed: Sequence[str]) -> list[str]:
        check_starts(site, "node -e 0")
        needed = manifest(site.tree, site.root).dependencies
        if needed and not any(self.has_package(site, name) for name in needed):
            return [
                f"What {join(site.root, 'package.json')} depends on is not installed. Run `npm install` or its like."
            ]
        return []

    def describe(self, site: Site, near: str) -> str:
        runner = self._command(site).runner
        path = self.place_proof(site.tree, f"proof{posixpath.splitext(near)[1]}", near)
        module = manifest(site.tree, self.package_root(site.tree, path) or "").type == "module"
        kind = "ES modules" if module else "CommonJS"
        style = {
            "vitest": "tests that import test and expect from 'vitest'",
            "jest": "test() and expect()",
            "mocha": "it() with node:assert",
            "node:test": "tests that use node:test and node:assert",
        }[runner]
        example = relative(near, posixpath.dirname(path))
        example = example if example.startswith("../") else f"./{example}"
        return (
            f"JavaScript or TypeScript on Node; proofs run with {runner}, and .js files are {kind}.\n"
            f"A proof is one self-contained file of {style}. It will be placed in {posixpath.dirname(path) or '.'}/, "
            f"so import the code by relative path, such as '{example}'."
        )

    def place_proof(self, tree: Tree, filename: str, near: str) -> str:
        root, package = self.project_root(tree, near), self.package_root(tree, near) or ""
        tests = self.test_files(tree, root)
        own = [test for test in tests if (self.package_root(tree, test) or "") == package]
        # One folder for the whole package: a proof's relative imports are written before it is placed.
        neighbour = nearest_test(own or tests, join(package, "package.json"))
        folder = posixpath.dirname(neighbour) if neighbour else join(package, "test")
        mark = match[0] if neighbour and (match := TEST_MARK.search(neighbour)) else ".test"
        mark = mark if mark.startswith(".") else f".proof{mark}"
        suffix = posixpath.splitext(filename)[1] if filename.endswith(self.suffixes) else ".js"
        if suffix == ".js" and neighbour and neighbour.endswith(".ts"):
            suffix = ".ts"  # the runner may collect nothing else
        return join(folder, proof_name(filename).replace("_", "-") + mark + suffix)

    def prove(self, site: Site, path: str, source: bytes) -> ProofRun:
        text, command = decode(source), self._command(site)
        if re.search(r"""['"]node:test['"]""", text) and command.runner != "node:test":
            command = default_command("node:test")
        if command.runner == "node:test" and not command.arguments:
            command.arguments = self._typescript_options(site) if self._is_typed(site) else []
        if command.runner != "node:test" and not self._has_runner_syntax(text, command, path):
            command = replace(default_command("script"), build=command.build)
        if "node:test" not in text and command.runner == "node:test":
            if HAS_TESTS.search(text) and not re.search(r"(function|const|let) +(describe|it|test)\b", text):
                command.arguments = ['--require="$BUGBOT_GUEST/test-globals.cjs"', *command.arguments]
            else:
                command = replace(default_command("script"), build=command.build)
        proof, result = self._run_proof(site, command, path, source)
        if proof.status == "failed" and _is_malformed(path, text, proof.output):
            return not_run(proof.summary, proof.output)
        built = site.has_setup or command.build
        return replace(proof, loaded=None if built else read_loaded(result, site.tree.files | {path}))

    def _is_typed(self, site: Site) -> bool:
        return any(file.endswith(TYPESCRIPT) and ".d." not in file for file in site.tree.under(site.root))

    def _has_runner_syntax(self, text: str, command: TestCommand, path: str) -> bool:
        """Only the project's runner may know how to compile TypeScript or JSX, even for a plain script."""
        return bool(HAS_TESTS.search(text)) or (
            command.runner != "mocha" and not path.endswith((".js", ".mjs", ".cjs"))
        )

    def _run_proof(self, site: Site, command: TestCommand, path: str, source: bytes) -> tuple[ProofRun, Result]:
        if command.runner == "script":
            options = self._typescript_options(site) if self._is_typed(site) or path.endswith(TYPESCRIPT) else []
            result = site.run(
                shlex.join(["node", *options, f"./{relative(path, site.root)}"]),
                build=" && ".join(command.build),
                files={path: source},
                env={"BUGBOT_LOADED": f"{SCRATCH}/{LOADED}"},
                collect=[LOADED],
            )
            return proof_from_script(replace(result, output=_without_internals(result.output))), result
        run, result = run_tests(site, command, [path], {path: source})
        if any(NO_TESTS_IN_FILE.search(outcome.output) for outcome in run.having("failed")):
            is_script = not HAS_TESTS.search(decode(source))
            return ProofRun("passed", "", "", None) if is_script else not_run("the proof defines no test"), result
        return proof_from_tests(run, result), result

    def test(self, site: Site, only: Sequence[str] | None) -> TestRun:
        package = manifest(site.tree, site.root)
        commands = self._commands(site)
        if not commands:
            script = " && ".join(package.commands[name] for name in ("pretest", "test") if name in package.commands)
            return by_exit_code(site.run(script), script, join(site.root, "package.json"), site.root)
        tests, total = self.test_files(site.tree, site.root), TestRun()
        for command in commands:
            # With several runners, or tests that run from a build's output, a file cannot be handed to one.
            chosen = only if only and len(commands) == 1 and set(only) <= set(tests) and not command.build else None
            if command.runner == "node:test" and "test" not in package.commands:
                command.arguments, chosen = self._typescript_options(site), chosen or tests
            run, _ = run_tests(site, command, chosen)
            total.outcomes |= run.outcomes
            total.problem = total.problem or run.problem
        return total


def _find_node(tree: Tree, root: str) -> Path:
    pins = [tree.text(join(folder, name)).strip() for folder in upwards(root) for name in (".nvmrc", ".node-version")]
    versions = home_folder("NVM_DIR", ".nvm") / "versions/node"
    for pin in (pin.removeprefix("v") for pin in pins if re.fullmatch(r"v?\d[\d.]*", pin)):
        for found in [*versions.glob(f"v{pin}/bin/node"), *sorted(versions.glob(f"v{pin}.*/bin/node"), reverse=True)]:
            return found
    if node := which("node"):
        return node.resolve()
    raise CannotRun("there is no node on PATH, other than a version manager's shim. Put Node's own bin folder on PATH")


def _without_internals(output: str) -> str:
    return re.sub(r"^( +at .*node:.*|Node\.js v\S+|node:internal/.*\n.*\n *\^)$\n?", "", output, flags=re.MULTILINE)


def _is_malformed(path: str, text: str, output: str) -> bool:
    """Whether the proof itself did not parse, as opposed to the code under test."""
    if any(complaint in output and re.search(form, text) for complaint, form in WRONG_MODULE_KIND.items()):
        return posixpath.basename(path) in output
    if "ERR_UNKNOWN_FILE_EXTENSION" in output:
        return True
    if not PARSE_FAILURE.search(output):
        return False
    from ast_grep_py import SgRoot

    language = "tsx" if path.endswith("x") else "typescript" if path.endswith(TYPESCRIPT) else "javascript"
    waiting = [SgRoot(text, language).root()] if text.strip() else []
    while waiting:
        node = waiting.pop()
        if node.kind() == "ERROR" or not node.text():  # an empty node is one that the parser had to invent
            return True
        waiting += node.children()
    return False
