"""What a push sends, and what of it the remote lacks."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from bugbot.change.git import Repository
from bugbot.errors import UsageError

LINE = re.compile(r"(.+) ([0-9a-f]{40}|[0-9a-f]{64}) (\S+) ([0-9a-f]{40}|[0-9a-f]{64})", re.ASCII)


class Update(NamedTuple):
    """One ref of a push. An id is "" where the ref does not exist."""

    local_ref: str  # as the user typed it, unless it names a ref
    local_id: str
    remote_ref: str
    remote_id: str

    @property
    def name(self) -> str:
        return re.sub("^refs/(heads|tags)/", "", self.remote_ref)

    @property
    def is_tag(self) -> bool:
        return self.remote_ref.startswith("refs/tags/")


def parse_updates(data: bytes) -> list[Update]:
    """Read what git gives a pre-push hook."""
    updates = []
    for line in filter(None, os.fsdecode(data).split("\n")):
        if not (match := LINE.fullmatch(line)):
            raise UsageError(f"{line!r} is not a line of git's pre-push input; pass the hook's stdin on unchanged")
        local_id, remote_id = (name if name.strip("0") else "" for name in (match[2], match[4]))
        updates.append(Update(match[1], local_id, match[3], remote_id))
    return updates


def update_from_pre_commit(env: Mapping[str, str]) -> Update:
    """pre-commit keeps stdin to itself and describes one ref, with no ids if the push includes a root commit."""
    local_ref = env.get("PRE_COMMIT_LOCAL_BRANCH", "HEAD")
    return Update(
        local_ref,
        env.get("PRE_COMMIT_TO_REF", local_ref),
        env.get("PRE_COMMIT_REMOTE_BRANCH", local_ref),
        env.get("PRE_COMMIT_FROM_REF", ""),
    )


class Remote:
    """The receiving end. It has its remote-tracking branches, and the commits in `known`."""

    def __init__(self, repo: Repository, name: str, url: str, updates: list[Update]) -> None:
        self.repo, self.url = repo, url
        self.known = [update.remote_id for update in updates if update.remote_id]
        self.name = name if name != url else self.configured_name()  # git gives the URL twice if the user typed one
        self.label = self.name or "the remote"

    def configured_name(self) -> str:
        rows = (row.partition("\t") for row in self.repo.ask("remote", "-v").splitlines())
        return next((name for name, _, place in rows if place == f"{self.url} (push)"), "")

    def newest_it_has(self, commit: str) -> list[str]:
        """`commit` if the remote has it; else its newest ancestors that the remote has, which a merge makes several."""
        tracking = ["--not", f"--remotes={self.name}"] if self.name else []
        revisions = "".join(f"{line}\n" for line in [commit, *(f"^{name}" for name in self.known)])
        # A force push can name a commit that was never fetched.
        walk = ("rev-list", "--ignore-missing", "--boundary", "--stdin", *tracking, "--")
        rows = self.repo.git(*walk, stdin=revisions.encode()).decode().split()
        found = [row[1:] for row in rows if row.startswith("-")] if rows else [commit]
        return self.repo.git("merge-base", "--independent", *found).decode().split() if len(found) > 1 else found

    def ask_for_refs(self) -> None:
        """For a remote that was never fetched, which would otherwise seem to lack the whole history."""
        self.known += [row.split()[0] for row in self.repo.ask("ls-remote", "--", self.url).splitlines()]
