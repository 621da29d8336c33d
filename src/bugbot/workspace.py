"""A run together with what is needed to read and execute its code."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bugbot.change.export import Exports, update_reading_copy
from bugbot.change.objects import ObjectStore
from bugbot.settings.config import Config
from bugbot.state.store import Run

if TYPE_CHECKING:
    from bugbot.toolchains.workbench import Workbench


class Workspace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.repo = run.repo
        self.store = ObjectStore(run.repo, run.folder / "objects")
        self.exports = Exports(self.store, run.folder / "trees")
        self.reading_folder = run.folder / "read"
        self.suite_cache = run.repo.home / "suites"

    @cached_property
    def config(self) -> Config:
        return self.run.load().config

    @cached_property
    def bench(self) -> "Workbench":
        from bugbot.toolchains.workbench import Workbench

        return Workbench(self.repo.root, self.repo.home / "sandbox", self.config)

    def show_to_agents(self, tree: str) -> Path:
        update_reading_copy(self.store, self.reading_folder, tree)
        return self.reading_folder
