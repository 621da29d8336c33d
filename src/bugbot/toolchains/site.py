"""Turning a command for one project into a sandbox job: toolchains, services, `setup`, and the clock."""

import math
import posixpath
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bugbot.sandbox.base import SCRATCH, TREE, Job, Result, Sandbox
from bugbot.settings.config import Config, Project
from bugbot.text import digest, is_under
from bugbot.toolchains.base import GUEST, CannotRun, Toolchain, Tools, guest_files
from bugbot.toolchains.junit import JUNIT
from bugbot.toolchains.outcomes import headline
from bugbot.toolchains.services import service_tools
from bugbot.toolchains.tree import Tree, join

PREPARATION_SECONDS = 600  # for services, `setup` and compiling, on top of the command's own time
RUN_COMMAND = 'eval "$(cat "$BUGBOT_GUEST/command.sh")"'  # an argument could be too long
READY, LATE = "bugbot-ready", "bugbot-late"


def configured(config: Config) -> dict[str, Project]:
    """The settings by folder, outermost first."""
    by_folder: dict[str, Project] = {"": config}
    for path, project in sorted(config.paths.items()):
        by_folder[join(path.removesuffix("**").strip("/")) or "."] = project
    return by_folder


class ProjectSite:
    """`toolchain` is the one that must be there. The tree's other toolchains are offered when they are installed."""

    def __init__(
        self,
        *,
        tree: Tree,
        root: str,
        focus: Sequence[str],
        toolchain: Toolchain | None,
        toolchains: Sequence[Toolchain],
        config: Config,
        open_sandbox: Callable[[], Sandbox],
        seconds: float,
    ) -> None:
        self.tree, self.root, self.toolchain, self.seconds = tree, root, toolchain, seconds
        self._focus, self._toolchains, self._config, self._open_sandbox = focus, toolchains, config, open_sandbox
        self._settings = {
            folder: project
            for folder, project in configured(config).items()
            if any(is_under(path, join(folder)) for path in [root, *focus])
        }
        self.has_setup = any(project.setup for project in self._settings.values())

    @cached_property
    def tools(self) -> list[Tools]:
        found = [self.toolchain.tools(self)] if self.toolchain else []
        for other in self._toolchains:
            if other is not self.toolchain:
                with suppress(CannotRun):
                    found += self._optional_tools(other)
        return found

    def _optional_tools(self, toolchain: Toolchain) -> list[Tools]:
        own = [path for path in self._focus if path.endswith(toolchain.suffixes)]
        own = own or [path for path in self.tree.under(self.root) if path.endswith(toolchain.suffixes)]
        if not own:
            return []
        site = ProjectSite(
            tree=self.tree,
            root=toolchain.project_root(self.tree, own[0] if own[0] in self._focus else min(own, key=_depth)),
            focus=self._focus,
            toolchain=toolchain,
            toolchains=[],
            config=self._config,
            open_sandbox=self._open_sandbox,
            seconds=self.seconds,
        )
        return site.tools

    def fingerprint(self) -> str:
        """Changes with whatever, apart from the tree, can change a result."""
        stamps = [(path, path.stat().st_mtime_ns) for tools in self.tools for path in tools.stamps if path.exists()]
        settings = [(folder, p.setup, p.test, p.services, p.env) for folder, p in self._settings.items()]
        facts = (self.tools, stamps, settings, self._config.sandbox, self._open_sandbox().name)
        return digest(repr(facts), *guest_files().values())

    def run(
        self,
        command: str,
        *,
        build: str = "",
        files: Mapping[str, bytes] | None = None,
        env: Mapping[str, str] | None = None,
        collect: Sequence[str] = (),
    ) -> Result:
        """Raises CannotRun."""
        sandbox = self._open_sandbox()
        projects = self._settings
        services = sorted({name for project in projects.values() for name in project.services})
        tools = [*self.tools, *(service_tools(name, sandbox) for name in services)]
        setups = [_in_folder(folder, project.setup) for folder, project in projects.items() if project.setup]
        slow_start = bool(services or setups or build)
        steps = [*(line for tool in tools for line in tool.prelude), *setups]
        script = [
            'PATH="$BUGBOT_PATH$PATH"',
            *(f'{{ {step}\n}} >"$HOME/bugbot-log" 2>&1 || {{ cat "$HOME/bugbot-log"; exit 1; }}' for step in steps),
            *([f"{_in_folder(self.root, build)} >/dev/null 2>&1"] if build else []),
            f': >"$HOME/{READY}"',
            *([f'(sleep {math.ceil(self.seconds)}; : >"$HOME/{LATE}"; kill -9 $$) >/dev/null 2>&1 &'] * slow_start),
            f'cd "$BUGBOT_TREE"/{shlex.quote(self.root)} && sh -c {shlex.quote(RUN_COMMAND)}',
        ]
        laid = {**guest_files(), **{path: data for tool in tools for path, data in tool.files.items()}, **(files or {})}
        laid[f"{GUEST}/job.sh"] = "\n".join(script).encode(errors="surrogateescape")
        laid[f"{GUEST}/command.sh"] = command.encode(errors="surrogateescape")
        job = Job(
            argv=["/bin/sh", f"{GUEST}/job.sh"],
            tree=self.tree.path,
            seconds=self.seconds + PREPARATION_SECONDS * slow_start,
            files=laid,
            env={**self._environment(tools), **(env or {})},
            readable=list(dict.fromkeys(path for tool in tools for path in tool.readable)),
            borrowed=list(dict.fromkeys(path for tool in tools for path in tool.borrowed)),
            collect=[*collect, READY, LATE],
        )
        result = sandbox.run(job)
        if READY not in result.collected and (steps or build or not result.timed_out):
            why = "it took too long" if result.timed_out else headline(result.output)
            raise CannotRun(f"preparing the project failed ({why}). Check `setup` and `services`; there is no network")
        collected = {name: data for name, data in result.collected.items() if name in collect}
        return replace(result, timed_out=result.timed_out or LATE in result.collected, collected=collected)

    def _environment(self, tools: Sequence[Tools]) -> dict[str, str]:
        env = {"BUGBOT_TREE": TREE, "BUGBOT_GUEST": f"{TREE}/{GUEST}"}
        env["BUGBOT_PATH"] = "".join(f"{folder}:" for tool in tools for folder in tool.path)
        env["BUGBOT_JUNIT"] = f"{SCRATCH}/{JUNIT}"
        for tool in tools:
            env |= tool.env
        for project in self._settings.values():
            for name, value in project.env.items():
                if name == "PYTHONPATH" and name in env:  # ours must stay: it keeps imports inside the snapshot
                    theirs = ":".join(posixpath.join(TREE, folder) for folder in value.split(":"))
                    value = env[name].replace(f"/{GUEST}:", f"/{GUEST}:{theirs}:", 1)
                elif name == "NODE_OPTIONS" and name in env:
                    value = f"{env[name]} {value}"
                env[name] = value
        return env


def _depth(path: str) -> int:
    return path.count("/")


def _in_folder(folder: str, command: str) -> str:
    return f'(cd "$BUGBOT_TREE"/{shlex.quote(folder)} && sh -c {shlex.quote(command)})'
