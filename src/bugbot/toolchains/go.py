"""Go modules."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from bugbot.sandbox.base import SCRATCH, Result
from bugbot.text import decode
from bugbot.toolchains.base import CannotRun, Site, Toolchain, Tools, check_starts, proof_name
from bugbot.toolchains.host import home_folder, installation, which
from bugbot.toolchains.outcomes import (
    RESULTS,
    Outcome,
    ProofRun,
    Status,
    TestRun,
    index,
    not_run,
    proof_from_script,
    proof_from_tests,
    stopped_early,
)
from bugbot.toolchains.tree import Tree, join, relative

_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


class _Event(Struct, rename="pascal"):
    action: str
    package: str = ""
    import_path: str = ""
    test: str = ""
    output: str = ""


class Go(Toolchain):
    name = "Go"
    suffixes = (".go",)
    manifests = ("go.mod",)

    def package_name(self, tree: Tree, folder: str) -> str:
        match = re.search(r'^module\s+"?([^\s"]+)', tree.text(join(folder, "go.mod")), re.MULTILINE)
        return match[1] if match else ""

    def is_test(self, tree: Tree, file: str) -> bool:
        return file.endswith("_test.go")

    def affected_tests(self, tree: Tree, root: str, changed: Sequence[str]) -> list[str] | None:
        """Those of the changed packages, and of the packages that import one."""
        if not all(file.endswith(".go") for file in changed):
            return None
        folders = {posixpath.dirname(file) for file in changed}
        imports = [f'"{join(self.package_name(tree, root), relative(folder, root))}"' for folder in folders]
        sources = [file for file in tree.under(root) if file.endswith(".go")]
        folders |= {posixpath.dirname(file) for file in sources if any(name in tree.text(file) for name in imports)}
        return [test for test in self.test_files(tree, root) if posixpath.dirname(test) in folders]

    def tools(self, site: Site) -> Tools:
        if not (found := which("go")):
            raise CannotRun("there is no go on PATH. Install Go")
        go = found.resolve()
        first_gopath = str(home_folder("GOPATH", "go")).split(":")[0]
        modules = home_folder("GOMODCACHE", f"{first_gopath}/pkg/mod")
        tools = Tools(label=f"{go}, go test", path=[str(go.parent)], readable=installation(go.parent.parent))
        tools.env = {"GOPROXY": "off", "GOCACHE": f"{SCRATCH}/go-build"}
        tools.stamps = [go, modules / "cache/download", *sorted(modules.glob("*/*"))]
        if modules.is_dir():
            tools.env["GOMODCACHE"] = str(modules)
            tools.readable.append(modules)
        return tools

    def check(self, site: Site, changed: Sequence[str]) -> list[str]:
        check_starts(site, "go version")
        result = site.run("go list -deps ./... >/dev/null")
        lacking = "GOPROXY=off" in result.output or "read-only file system" in result.output
        return [f"Go modules that {join(site.root, 'go.mod')} needs are missing. Run `go mod download`."] * lacking

    def describe(self, site: Site, near: str) -> str:
        return (
            "Go, tested with `go test`.\nA proof is one .go file of `func TestXxx(t *testing.T)` with unique names. "
            "It will be placed beside the file that the finding is in, so declare that file's package."
        )

    def place_proof(self, tree: Tree, filename: str, near: str) -> str:
        return join(posixpath.dirname(near), f"{proof_name(filename)}.proof_test.go")

    def prove(self, site: Site, path: str, source: bytes) -> ProofRun:
        if names := _TEST_FUNCTION.findall(decode(source)):
            package = shlex.quote(f"./{relative(posixpath.dirname(path), site.root)}")
            options = f"-run {shlex.quote('^(' + '|'.join(names) + ')$')} {package}"
            proof = proof_from_tests(
                *self._go_test(site, options, f"go test -c -o /dev/null {package}", {path: source})
            )
        elif b"func main(" in source:
            path = join(site.root, ".bugbot-proof/main.go")
            command = 'go build -o "$HOME/proof" .bugbot-proof/main.go'
            proof = proof_from_script(site.run(f'{command} && "$HOME/proof"', build=command, files={path: source}))
        else:
            return not_run("the proof has no Test function")
        name = re.escape(posixpath.basename(path))
        malformed = rf"{name}:\d+:\d+: (syntax error|expected|missing|.*not used)|found packages .*{name}"
        return not_run(proof.summary, proof.output) if re.search(malformed, proof.output) else proof

    def test(self, site: Site, only: Sequence[str] | None) -> TestRun:
        folders = sorted({f"./{relative(posixpath.dirname(file), site.root)}" for file in only or []})
        return self._go_test(site, shlex.join(folders or ["./..."]))[0]

    def _go_test(
        self, site: Site, options: str, build: str = "", files: Mapping[str, bytes] | None = None
    ) -> tuple[TestRun, Result]:
        command = f'go test -json -vet=off -timeout=0 {options} >"$HOME/{RESULTS}"'
        result = site.run(command, build=build, files=files, collect=[RESULTS])
        module = self.package_name(site.tree, site.root)
        outcomes = []
        for (package, test), (status, output) in read_events(result).items():
            folder = join(site.root, relative(package, module))
            file, line = _definition(site.tree, folder, test.partition("/")[0])
            # A panic or a build failure ends the package's other tests too.
            covers = folder if status == "failed" and (not test or "\npanic: " in f"\n{output}") else None
            name = f"{folder or '.'}::{test}" if test else folder or "."
            outcomes.append(Outcome(id=name, file=file, line=line, status=status, output=output, covers=covers))
        run = TestRun(outcomes=index(outcomes))
        if result.timed_out or (result.exit_code and not run.having("failed")):
            run.problem = stopped_early(result)
        return run, result


def read_events(result: Result) -> dict[tuple[str, str], tuple[Status, str]]:
    """By package and test. A package, or a test with subtests, is listed only if it failed and none of those did."""
    statuses: dict[tuple[str, str], Status] = {}
    printed: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for line in decode(result.collected.get(RESULTS, b"")).split("\n"):
        if unbuilt := re.match(r"FAIL\s+(\S+) \[", line):  # before Go 1.24 this is not JSON
            statuses[unbuilt[1], ""] = "failed"
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(line, type=_Event)
            key = (event.package or event.import_path.partition(" ")[0].removesuffix("_test"), event.test)
            if event.action in _STATUSES and (event.test or event.action == "fail"):
                statuses[key] = _STATUSES[event.action]
            elif not event.output.startswith(("=== ", "FAIL")):
                printed[key].append(event.output)
    failed = [(package, test) for (package, test), status in statuses.items() if status == "failed"]
    parents = {(package, test.rpartition("/")[0]) for package, test in failed if test}
    parents |= {(package, "") for package, test in failed if test}
    parents |= {(package, test.rpartition("/")[0]) for package, test in statuses if "/" in test} - set(failed)
    return {
        key: (status, "".join(printed[key]) + ("" if key[1] else result.output))
        for key, status in statuses.items()
        if key not in parents
    }


def _definition(tree: Tree, folder: str, test: str) -> tuple[str, int]:
    files = [file for file in tree.in_folder(folder) if file.endswith(".go")]
    for file in files:
        if test and file.endswith("_test.go") and (at := tree.text(file).find(f"\nfunc {test}(")) >= 0:
            return file, tree.text(file).count("\n", 0, at) + 2
    return files[0] if files else folder, 1
