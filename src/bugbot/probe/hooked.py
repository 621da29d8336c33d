"""Running a project's tests in the usual way, with some code of ours started first in each interpreter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bugbot.sandbox.base import Result
from bugbot.toolchains.base import GUEST, Site, guest_files

START_UP_FILES = {"Python": f"{GUEST}/sitecustomize.py", "Node": f"{GUEST}/preload.cjs"}


def at_start_up(language: str, code: bytes) -> dict[str, bytes]:
    path = START_UP_FILES[language]
    return {path: guest_files()[path] + b"\n" + code}


@dataclass
class HookedSite:
    """A site that adds to each job which a toolchain gives it. `afterwards` is a shell command."""

    site: Site
    files: Mapping[str, bytes]
    wanted: Sequence[str]
    afterwards: str = ":"
    collected: dict[str, bytes] = field(default_factory=dict)
    output: str = ""

    def __post_init__(self) -> None:
        self.tree, self.root, self.has_setup = self.site.tree, self.site.root, self.site.has_setup

    def run(self, command: str, **options: Any) -> Result:
        options["files"] = {**self.files, **(options.get("files") or {})}
        options["collect"] = [*options.get("collect", ()), *self.wanted]
        result = self.site.run(f"{command}\nstatus=$?\n{self.afterwards}\nexit $status", **options)
        self.collected, self.output = dict(result.collected), result.output
        return result
