"""Running things against a snapshot with the project's own toolchains, always in the sandbox."""

import posixpath
import shlex
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from bugbot.errors import SandboxError
from bugbot.sandbox import open_sandbox
from bugbot.sandbox.base import Result, Sandbox
from bugbot.settings.config import Config
from bugbot.text import count, trim
from bugbot.toolchains.base import CannotRun, Toolchain, proof_name
from bugbot.toolchains.go import Go
from bugbot.toolchains.host import Host
from bugbot.toolchains.node.toolchain import Node
from bugbot.toolchains.outcomes import ProofRun, not_run, proof_from_script
from bugbot.toolchains.projects import all_projects
from bugbot.toolchains.python.toolchain import Python
from bugbot.toolchains.rust import Rust
from bugbot.toolchains.site import ProjectSite, configured
from bugbot.toolchains.tree import ASIDE_FOLDERS, DATA_FOLDERS, TEST_FOLDERS, Tree, in_folder_named, join, open_tree

__all__ = ["ProofRun", "Workbench"]

SHELL_PROOFS = (
    "A proof can be a POSIX shell script (.sh), run at the repository's root, that exits non-zero on the bug."
)


class Workbench:
    """Thread-safe. `tree` is an exported snapshot, and `changed` the reviewed paths, deleted ones included."""

    def __init__(self, checkout: Path, workspace: Path, config: Config) -> None:
        self.checkout, self.workspace, self.config = checkout, workspace, config
        self.host = Host(checkout)
        self._node = Node(self.host)
        self.toolchains: list[Toolchain] = [Python(self.host), self._node, Go(self.host), Rust(self.host)]
        self._sandbox: Sandbox | None = None
        self._opening = threading.Lock()

    @property
    def sandbox(self) -> Sandbox:
        """Opened on first use. Raises SandboxError."""
        with self._opening:
            self._sandbox = self._sandbox or open_sandbox(self.config.sandbox, self.checkout, self.workspace)
            return self._sandbox

    def check(self, tree: Path, changed: Sequence[str]) -> list[str]:
        """Why proofs would not run, or would not run the snapshot's code. Each with its remedy."""
        problems = []
        try:
            _ = self.sandbox
            for (toolchain, root), files in self.touched(open_tree(tree), changed).items():
                try:
                    problems += toolchain.check(self.site(tree, toolchain, root, files), changed)
                except CannotRun as error:
                    problems.append(f"{toolchain.name} code cannot be run: {error}.")
        except SandboxError as error:
            problems.append(str(error))
        return list(dict.fromkeys(problems))

    def describe(self, tree: Path, changed: Sequence[str]) -> str:
        """How to write a proof here, for an agent's prompt. Executes nothing."""
        snapshot = open_tree(tree)
        touched = sorted(self.touched(snapshot, changed).items(), key=lambda item: -len(item[1]))
        lines = []
        for (toolchain, root), files in touched[:2]:
            sources = [file for file in files if not in_folder_named(file, TEST_FOLDERS | ASIDE_FOLDERS)] or files
            lines.append(toolchain.describe(self.site(tree, toolchain, root, files), sources[0]))
        # Only Node's proofs import by relative path, so only their authors must know each package's folder.
        scripts = [file for (toolchain, _), files in touched if toolchain is self._node for file in files]
        by_package = {self._node.package_root(snapshot, file) or ".": file for file in scripts}
        if len(by_package) > 1 or (by_package and len(touched) > 2):
            places = {
                package: self._node.place_proof(snapshot, "proof.js", file) for package, file in by_package.items()
            }
            listed = "; ".join(f"{package}: {posixpath.dirname(path) or '.'}/" for package, path in places.items())
            lines.append(f"A Node proof's folder follows the package of the finding's file. {trim(listed, 1000)}")
        return "\n".join([*(dict.fromkeys(lines) or [SHELL_PROOFS]), "Commands and proofs have no network."])

    def shell(
        self,
        tree: Path,
        command: str,
        files: Mapping[str, bytes],
        changed: Sequence[str],
        seconds: float | None = None,
        collect: Sequence[str] = (),
    ) -> Result:
        """Run a shell command at the tree's root, with the project's toolchains on PATH."""
        site = self.site(tree, None, "", changed, seconds)
        try:
            return site.run(command, files=files, collect=collect)
        except CannotRun as error:
            return Result(exit_code=126, output=str(error))

    def place_proof(self, tree: Path, filename: str, near: str) -> str:
        """Where a proof about the file `near` belongs, named so that the project's runner collects it."""
        if toolchain := self.toolchain_of(filename):
            return toolchain.place_proof(open_tree(tree), filename, near)
        folder = "test" if "test" in open_tree(tree).folders else "tests"
        suffix = posixpath.splitext(filename)[1]
        return join(folder, proof_name(filename) + (suffix if suffix[1:].isalnum() else ""))

    def run_proof(self, tree: Path, path: str, source: bytes) -> ProofRun:
        toolchain = self.toolchain_of(path)
        try:
            if toolchain:
                root = toolchain.project_root(open_tree(tree), path)
                return toolchain.prove(self.site(tree, toolchain, root, [path]), path, source)
            if not path.endswith(".sh"):
                known = ", ".join(toolchain.suffixes[0] for toolchain in self.toolchains)
                return not_run(f"a proof's file name must end in {known} or .sh")
            shell = "bash" if b"bash" in source.partition(b"\n")[0] else "sh"
            script = shlex.quote(f"./{path}")
            command = f"{shell} -n {script} || exit 126; {shell} {script}"
            return proof_from_script(self.site(tree, None, "", [path]).run(command, files={path: source}))
        except CannotRun as error:
            return not_run(str(error))

    def advice(self, tree: Path) -> list[str]:
        """What was detected, and the settings that the project seems to need."""
        snapshot, lines = open_tree(tree), []
        for toolchain, root in all_projects(self.toolchains, snapshot):
            site = self.site(tree, toolchain, root)
            try:
                found = site.tools[0].label
            except (CannotRun, SandboxError) as error:
                found = str(error)
            tests = count(len(toolchain.test_files(snapshot, root)), "test file")
            lines.append(f"{toolchain.name} in {root or '.'}: {found}; {tests}")
            lines += [
                f"  consider in .bugbot/config.yaml: {_under(root, line)}" for line in self._proposals(site, toolchain)
            ]
        lines += [f"Tests in {folder or '.'}: {p.test}" for folder, p in configured(self.config).items() if p.test]
        return lines or ["No Python, Node, Go or Rust code found. Set `test` in .bugbot/config.yaml to run your tests."]

    def _proposals(self, site: ProjectSite, toolchain: Toolchain) -> list[str]:
        names = [*toolchain.manifests, "requirements.txt"]
        declared = "\n".join(site.tree.text(join(site.root, name)) for name in names)
        proposals = []
        drivers = ("psycopg", "asyncpg", '"pg"', "jackc/pgx", "lib/pq", "tokio-postgres")
        if any(driver in declared for driver in drivers) and not any(
            p.services for p in configured(self.config).values()
        ):
            proposals.append("services: [postgres]")
        if not site.has_setup and (build := toolchain.build_command(site)):
            proposals.append(f"setup: {build}")
        return proposals

    def toolchain_of(self, path: str) -> Toolchain | None:
        return next((toolchain for toolchain in self.toolchains if path.endswith(toolchain.suffixes)), None)

    def touched(self, tree: Tree, changed: Sequence[str]) -> dict[tuple[Toolchain, str], list[str]]:
        """The changed files by project. One in no known language counts for the packages around it."""
        projects: dict[tuple[Toolchain, str], list[str]] = {}
        code = [file for file in changed if self.toolchain_of(file) and not in_folder_named(file, DATA_FOLDERS)]
        for file in code or changed:
            for toolchain in self.toolchains:
                if file.endswith(toolchain.suffixes) if code else toolchain.package_root(tree, file) is not None:
                    projects.setdefault((toolchain, toolchain.project_root(tree, file)), []).append(file)
        # A script or an asset in another language does not make that language's toolchain a must.
        packaged = {key: files for key, files in projects.items() if key[0].package_root(tree, files[0]) is not None}
        return packaged or projects

    def site(
        self,
        tree: Path,
        toolchain: Toolchain | None,
        root: str,
        focus: Sequence[str] = (),
        seconds: float | None = None,
    ) -> ProjectSite:
        return ProjectSite(
            tree=open_tree(tree),
            root=root,
            focus=focus,
            toolchain=toolchain,
            toolchains=self.toolchains,
            config=self.config,
            open_sandbox=lambda: self.sandbox,
            seconds=seconds or self.config.proof_seconds,
        )


def _under(root: str, setting: str) -> str:
    return f"paths: {{{root}: {{{setting}}}}}" if root else setting
