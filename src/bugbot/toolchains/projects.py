"""Which projects a tree holds, and which of them a change can break."""

import re
from collections.abc import Sequence

from bugbot.text import is_under
from bugbot.toolchains.base import Toolchain
from bugbot.toolchains.tree import ASIDE_FOLDERS, Tree, ancestors, in_folder_named, join


def packages(toolchain: Toolchain, tree: Tree) -> list[str]:
    """The folders with a manifest, apart from examples and the like."""
    manifests = (file for file in tree.files if file.rpartition("/")[2] in toolchain.manifests)
    found = {toolchain.package_root(tree, file) for file in manifests if not in_folder_named(file, ASIDE_FOLDERS)}
    return sorted(folder for folder in found if folder is not None)


def all_projects(toolchains: Sequence[Toolchain], tree: Tree) -> list[tuple[Toolchain, str]]:
    projects = []
    for toolchain in toolchains:
        roots = {_project_of(toolchain, tree, folder) for folder in packages(toolchain, tree)}
        if not roots and any(file.endswith(toolchain.suffixes) for file in tree.files):
            roots = {""}
        projects += [(toolchain, root) for root in sorted(roots)]
    return projects


def reachable_roots(toolchain: Toolchain, tree: Tree, changed: Sequence[str]) -> set[str]:
    """The projects that hold a changed file or a package that depends on one, directly or not."""
    known = packages(toolchain, tree)
    owners = {toolchain.package_root(tree, file) or "" for file in changed}
    # What a workspace's root holds (lock file, shared settings) counts for each member.
    reached = owners | {folder for folder in known if any(is_under(folder, owner) for owner in owners)}
    manifests = {folder: "\n".join(tree.text(join(folder, name)) for name in toolchain.manifests) for folder in known}
    waiting = list(reached)
    while waiting:
        if name := toolchain.package_name(tree, waiting.pop()):
            spelling = "[-_]".join(re.escape(word) for word in re.split("[-_]", name))
            mention = re.compile(rf"(?<![\w-]){spelling}(?![\w-])", re.IGNORECASE)
            users = {folder for folder, text in manifests.items() if mention.search(text)} - reached
            reached |= users
            waiting += users
    reached |= {outer for folder in reached for outer in ancestors(folder) if outer in known or not outer}
    return {_project_of(toolchain, tree, folder) for folder in reached}


def _project_of(toolchain: Toolchain, tree: Tree, folder: str) -> str:
    return toolchain.project_root(tree, join(folder, toolchain.manifests[0]))
