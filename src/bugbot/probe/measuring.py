"""Running the test file, and measuring how much of the module it reaches."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from bugbot.probe import javascript
from bugbot.probe.hooked import HookedSite, at_start_up
from bugbot.probe.records import Coverage
from bugbot.text import decode
from bugbot.toolchains.base import GUEST, Site, Toolchain
from bugbot.toolchains.outcomes import headline
from bugbot.workspace import Workspace

LANGUAGES = ("Python", "Node")
RESULT = "bugbot-coverage"  # in the scratch folder
OWN_GUESTS = Path(__file__).with_name("guest")


def measure(workspace: Workspace, tree: str, module: str, path: str, source: bytes) -> tuple[str, Coverage]:
    """Why the tests do not pass, or else their coverage. They run twice: as they are, and then measured."""
    bench, folder = workspace.bench, workspace.exports.path(tree)
    run = bench.run_proof(folder, path, source)
    if run.status != "passed":
        return f"{run.summary}\n\n{run.output}", Coverage()
    toolchain = bench.toolchain_of(path)
    assert toolchain
    root = toolchain.project_root(bench.site(folder, toolchain, "").tree, path)
    site = bench.site(folder, toolchain, root, [path], 3 * bench.config.proof_seconds)
    measured = measure_python if toolchain.name == "Python" else measure_node
    failure, coverage = measured(toolchain, site, module, path, source)
    if coverage.statements and not coverage.statements_run:
        return f"The tests never load {module}, or run none of it.", Coverage()
    return failure, coverage


def measure_python(toolchain: Toolchain, site: Site, module: str, path: str, source: bytes) -> tuple[str, Coverage]:
    files = {
        **coverage_package(),
        **at_start_up("Python", f"__import__('bugbot_cover').start({json.dumps(module, ensure_ascii=False)})".encode()),
        f"{GUEST}/bugbot_cover.py": (OWN_GUESTS / "bugbot_cover.py").read_bytes(),
    }
    hooked = HookedSite(site, files, [RESULT], "python -c 'import bugbot_cover; bugbot_cover.report()'")
    if failure := second_run(toolchain, hooked, path, source):
        return failure, Coverage()
    try:
        return "", msgspec.json.decode(hooked.collected.get(RESULT, b""), type=Coverage)
    except msgspec.DecodeError:
        return "", Coverage(problem=f"{headline(hooked.output)}. Install `coverage` in the project's environment")


def measure_node(toolchain: Toolchain, site: Site, module: str, path: str, source: bytes) -> tuple[str, Coverage]:
    marked, points = javascript.instrument(module, site.tree.text(module))
    files = {module: marked.encode(), **at_start_up("Node", (OWN_GUESTS / "marks.cjs").read_bytes())}
    hooked = HookedSite(site, files, [RESULT])
    if failure := second_run(toolchain, hooked, path, source):
        return failure, Coverage()
    return "", javascript.coverage_of(points, set(decode(hooked.collected.get(RESULT, b"")).split()))


def second_run(toolchain: Toolchain, site: HookedSite, path: str, source: bytes) -> str:
    run = toolchain.prove(site, path, source)
    if run.status == "passed":
        return ""
    return f"It passed once, but not a second time, when coverage slowed it down: {run.summary}\n\n{run.output}"


@cache
def coverage_package() -> dict[str, bytes]:
    """coverage.py without its C tracer, for a project's Python that lacks it and may be of another version."""
    spec = find_spec("coverage")
    assert spec and spec.origin
    files = Path(spec.origin).parent.glob("*.py")
    return {f"{GUEST}/lent/coverage/{file.name}": file.read_bytes() for file in files}
