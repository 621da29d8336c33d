"""Cargo packages and workspaces."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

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
    proof_from_tests,
    stopped_early,
)
from bugbot.toolchains.tree import Tree, join, relative, stem, upwards

_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TEST_ATTRIBUTE = re.compile(r"#\[(\w+::)*(test|rstest|test_case)\b")


class _Target(Struct):
    src_path: str


class _Diagnostic(Struct):
    level: str
    rendered: str | None = None


class _Message(Struct):
    target: _Target
    executable: str | None = None
    message: _Diagnostic | None = None


class Rust(Toolchain):
    name = "Rust"
    suffixes = (".rs",)
    manifests = ("Cargo.toml",)

    def project_root(self, tree: Tree, path: str) -> str:
        """A workspace is built once for all its members."""
        own = self.package_root(tree, path) or ""
        return next((each for each in upwards(own) if "[workspace" in tree.text(join(each, "Cargo.toml"))), own)

    def package_name(self, tree: Tree, folder: str) -> str:
        match = re.search(
            r'^\[package\][^\[]*?^name *= *"([\w-]+)"', tree.text(join(folder, "Cargo.toml")), re.MULTILINE
        )
        return match[1] if match else ""

    def is_test(self, tree: Tree, file: str) -> bool:
        return bool(_TEST_ATTRIBUTE.search(tree.text(file)) or re.search(r"//[/!] *```(rust)?\n", tree.text(file)))

    def affected_tests(self, tree: Tree, root: str, changed: Sequence[str]) -> list[str] | None:
        return None  # compiling takes the time, not running

    def tools(self, site: Site) -> Tools:
        cargo = _find_cargo(site.tree, site.root)
        caches = [
            folder for name in ("registry", "git") if (folder := home_folder("CARGO_HOME", ".cargo") / name).is_dir()
        ]
        links = [f'ln -s {shlex.quote(str(folder))} "$CARGO_HOME"' for folder in caches]
        return Tools(
            label=f"{cargo}, cargo test",
            path=[str(cargo.parent)],
            env={
                "CARGO_HOME": f"{SCRATCH}/.cargo",
                "CARGO_TARGET_DIR": f"{SCRATCH}/target",
                "CARGO_NET_OFFLINE": "true",
            }
            | {"CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "0"},
            readable=[*installation(cargo.parent.parent), *caches],
            prelude=[" && ".join(['mkdir -p "$CARGO_HOME"', *links])],
            stamps=[cargo, *(path for folder in caches for path in sorted(folder.glob("*/*")))],
        )

    def check(self, site: Site, changed: Sequence[str]) -> list[str]:
        check_starts(site, "cargo --version && rustc --version")
        result = site.run("cargo tree >/dev/null")
        lacking = result.exit_code != 0 and bool(re.search(r"offline|download|unpack", result.output))
        return [f"Crates that {join(site.root, 'Cargo.toml')} needs are missing. Run `cargo test --no-run`."] * lacking

    def describe(self, site: Site, near: str) -> str:
        folder = self.package_root(site.tree, near) or ""
        crate = self.package_name(site.tree, folder).replace("-", "_")
        return (
            "Rust, tested with `cargo test`; every run compiles from scratch, so run few.\n"
            f"A proof is one .rs file of #[test] functions. It will be placed in {join(folder, 'tests')}/, "
            f"so it sees only the public API of `{crate}`."
        )

    def place_proof(self, tree: Tree, filename: str, near: str) -> str:
        return join(self.package_root(tree, near) or "", "tests", f"{proof_name(filename)}.rs")

    def prove(self, site: Site, path: str, source: bytes) -> ProofRun:
        if not _TEST_ATTRIBUTE.search(decode(source)) and b"fn main(" in source:
            source += b'\n#[test]\nfn proof() { assert_eq!(format!("{:?}", std::process::Termination::report(main())), '
            source += b'format!("{:?}", std::process::ExitCode::SUCCESS)); }\n'
        manifest = relative(join(self.package_root(site.tree, path) or "", "Cargo.toml"), site.root)
        options = shlex.join(["--manifest-path", manifest, "--test", stem(path)])
        proof = proof_from_tests(*self._cargo_test(site, options, {path: source}))
        # Only the parser's errors have no code such as E0425.
        malformed = re.search(rf"^error: .*\n *--> {re.escape(relative(path, site.root))}:", proof.output, re.MULTILINE)
        return not_run(proof.summary, proof.output) if malformed else proof

    def test(self, site: Site, only: Sequence[str] | None) -> TestRun:
        return self._cargo_test(site, "--workspace")[0]

    def _cargo_test(self, site: Site, options: str, files: Mapping[str, bytes] | None = None) -> tuple[TestRun, Result]:
        command = f"cargo test {options} --no-fail-fast --message-format=json"
        log = f'"$HOME/{RESULTS}"'
        script = f'echo "$BUGBOT_TREE" >{log}; {command} >>{log} 2>&1; '
        script += f'status=$?; grep -v "^{{" {log} | tail -n 40; exit $status'
        result = site.run(script, build=f"{command} --no-run" if files else "", files=files, collect=[RESULTS])
        top, _, text = decode(result.collected.get(RESULTS, b"")).partition("\n")
        run = TestRun(outcomes=index(read_cargo_output(text.replace(f"{top}/", ""), site.root)))
        if result.timed_out or (result.exit_code and not run.having("failed")):
            run.problem = stopped_early(result)
        return run, result


def read_cargo_output(text: str, root: str) -> Iterator[Outcome]:
    sources: dict[str, str] = {}
    errors: dict[str, str] = {}
    for line in re.findall(r'^\{"reason".*', text, re.MULTILINE):
        with suppress(msgspec.DecodeError):
            each = msgspec.json.decode(line, type=_Message)
            sources[os.path.basename(each.executable or "")] = each.target.src_path
            if each.message and each.message.level == "error":
                errors[each.target.src_path] = errors.get(each.target.src_path, "") + (each.message.rendered or "")
    for file, output in errors.items():
        yield Outcome(id=file, file=file, status="failed", output=output, covers=root)
    for section in re.split(r"^ +(?=Running |Doc-tests )", text, flags=re.MULTILINE)[1:]:
        program = os.path.basename(section.partition("\n")[0].rstrip(")"))
        target = sources.get(program, join(root, "Cargo.toml"))
        printed = dict(re.findall(r"^---- (.+) stdout ----\n((?s:.*?))(?=^---- |^failures:)", section, re.MULTILINE))
        for name, status in re.findall(r"^test (.+?) \.\.\. (ok|FAILED|ignored)", section, re.MULTILINE):
            output = printed.get(name.removesuffix(" - should panic"), "").strip()
            file = join(root, name.partition(" - ")[0]) if section.startswith("Doc-tests") else target
            name = re.sub(r" \(line \d+\)", "", name)
            yield Outcome(id=f"{file}::{name}", file=file, status=_STATUSES[status], output=output)
        if "process didn't exit successfully" in section and "test result:" not in section:
            yield Outcome(id=target, file=target, status="failed", output=section[-2000:], covers=target)


def _find_cargo(tree: Tree, root: str) -> Path:
    """The toolchain's own cargo: rustup's proxy would need the user's home."""
    cargo = which("cargo")
    if cargo and not (cargo.parent / "rustup").exists():
        return cargo.resolve()
    rustup = home_folder("RUSTUP_HOME", ".rustup")
    wanted = [os.environ.get("RUSTUP_TOOLCHAIN", "")]
    for file in (join(folder, name) for folder in upwards(root) for name in ("rust-toolchain.toml", "rust-toolchain")):
        wanted += re.findall(r'(?:^channel *= *"|\A(?=\S+\s*\Z))([\w.-]+)', tree.text(file), re.MULTILINE)
    with suppress(OSError, tomllib.TOMLDecodeError):
        wanted.append(tomllib.loads((rustup / "settings.toml").read_text()).get("default_toolchain", ""))
    for name in filter(None, wanted):
        for found in sorted(rustup.glob(f"toolchains/{name}*/bin/cargo")):
            return found
    raise CannotRun("there is no cargo on PATH, or rustup has no default toolchain. Install Rust")
