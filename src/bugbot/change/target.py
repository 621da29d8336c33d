"""Which commit a change is compared with."""

from dataclasses import dataclass

from bugbot.change.git import Repository
from bugbot.errors import UsageError
from bugbot.text import did_you_mean

TRUNK_NAMES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Base:
    commit: str  # "" before the first commit
    label: str  # how it was chosen, for the user


def resolve(repo: Repository, ref: str) -> str:
    if commit := repo.commit(ref):
        return commit
    known = repo.ask("for-each-ref", "--format=%(refname:short)").splitlines()
    raise UsageError(f"unknown ref {ref!r}{did_you_mean(ref, known)}; name a branch, tag or commit, or fetch it first")


def choose_base(repo: Repository, head: str, branch: str, wanted: str | None) -> Base:
    """The merge base of `head` with the wanted ref, or else with the nearest of the branches it may be meant for."""
    if wanted and wanted == repo.tree(""):  # how git itself names the time before the first commit
        return Base("", "the empty repository")
    if wanted:
        commit = resolve(repo, wanted)
        return Base(merge_base(repo, commit, head, wanted) or commit, wanted)
    if not head:
        return Base("", "the empty repository")
    nearest: Base | None = None
    targets = target_branches(repo, branch)
    for target in targets:
        commit = merge_base(repo, target, head, target)
        if commit and (nearest is None or (commit != nearest.commit and repo.is_ancestor(nearest.commit, commit))):
            nearest = Base(commit, target.removeprefix("refs/heads/").removeprefix("refs/remotes/"))
    if nearest is None and targets:
        raise UsageError(f"this branch shares no history with {targets[0]}; name the base with --base REF")
    return nearest or Base(head, "the last commit")


def merge_base(repo: Repository, target: str, head: str, name: str) -> str:
    commit = repo.ask("merge-base", target, head) if head else ""
    if not commit and repo.ask("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(f"this shallow clone lacks the merge base with {name}; run `git fetch --unshallow`")
    return commit


def target_branches(repo: Repository, branch: str) -> list[str]:
    """Full names of the branches that `branch` may be merged into. None means that only uncommitted work is new."""
    listing = repo.ask(
        "for-each-ref", "--format=%(refname)%09%(symref)%09%(upstream)%09.", "refs/heads", "refs/remotes"
    )
    rows = [line.split("\t") for line in listing.splitlines()]
    names = {ref: short_name(ref) for ref, symref, _, _ in rows if not symref}
    own = f"refs/heads/{branch}"
    upstream = next((row[2] for row in rows if row[0] == own), "")
    if upstream in names and names[upstream] not in (branch, *TRUNK_NAMES):
        return [upstream]  # a stacked branch
    # A clone's origin/HEAD can name the very branch under review, so it only ever adds a candidate.
    defaults = {short_name(symref) for _, symref, _, _ in rows if symref}
    trunks = {branch} if branch in TRUNK_NAMES else {*TRUNK_NAMES, "develop", *defaults} - {branch}
    targets = [ref for ref, name in names.items() if name in trunks and ref != own]
    if not targets and branch in defaults and repo.ask("rev-parse", "--is-shallow-repository") != "true":
        targets = [ref for ref, name in names.items() if name == branch and ref != own]
    others = [ref for ref in names if ref != own and not names[ref].startswith("bugbot/")]
    if not targets and branch not in TRUNK_NAMES and (others or not branch):
        raise UsageError("found no main, master or default branch to compare with; name the base with --base REF")
    return targets


def short_name(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
