"""Whether a push may go ahead."""

import shlex
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import replace

from bugbot.change.classify import skip_reason
from bugbot.change.git import Repository
from bugbot.change.target import Base, choose_base
from bugbot.errors import UsageError
from bugbot.hook.pushed import Remote, Update
from bugbot.receipts import covering_receipt, difference
from bugbot.text import plain


def tell(message: str) -> None:
    with suppress(OSError):  # whoever pushed may have stopped listening
        print(plain(f"bugbot: {message}"), file=sys.stderr, flush=True)


def check_push(repo: Repository, remote_name: str, url: str, updates: list[Update]) -> int:
    """Returns the exit code. The first ref that fails ends the check, so `bugbot show` knows its findings."""
    remote = Remote(repo, remote_name, url, updates)
    passed: list[str] = []
    for update in sorted(updates, key=lambda update: update.is_tag):
        if not update.local_id or update.remote_ref.startswith("refs/notes/"):
            continue
        if not (commit := repo.commit(update.local_id)):
            kind = repo.git("cat-file", "-t", f"{update.local_id}^{{}}").decode().strip()  # fails if there is none
            tell(f"{update.name} is a {kind}, not a commit, so it is not reviewed")
        elif commit not in passed:
            if update.is_tag:  # as if the branches had been pushed first
                remote.known += passed
            if code := check_commit(remote, update, commit):
                return code
            passed.append(commit)
    return 0


def check_commit(remote: Remote, update: Update, commit: str) -> int:
    repo = remote.repo
    published = remote.newest_it_has(commit)
    if not published:
        remote.ask_for_refs()
        published = remote.newest_it_has(commit)
    if published == [commit]:
        return 0
    # After a merge no one parent will do: the merge may have thrown the other's work away.
    last_push = published[0] if len(published) == 1 else ""
    branch = repo.branch(update.local_ref)
    base = review_base(remote, commit, branch)
    if any(covering_receipt(repo, commit, start) for start in {base.commit, last_push or base.commit}):
        return passes(update, "has an ALL_CLEAN receipt")
    if last_push and adds_only_prose(repo, last_push, commit):
        return passes(update, "changes no code")
    tell(f"{update.name} has no receipt, so it is reviewed now; if the push times out meanwhile, push again")
    return review(repo, commit, branch, base, command_for(remote.repo, branch or commit, base))


def review_base(remote: Remote, commit: str, branch: str) -> Base:
    """The base that `bugbot review` would choose, moved back to a commit that the remote has.

    The branch's own last push would be nearer, but would share no hunts with the user's reviews, and would let the
    branch supply the team's settings.
    """
    try:
        usual = choose_base(remote.repo, commit, branch, None)
    except UsageError:  # no target branch to be found
        usual = Base(commit, "")
    published = remote.newest_it_has(usual.commit)
    if published == [usual.commit]:
        return usual
    if published:
        return Base(published[0], f"what {remote.label} has")
    if remote.repo.ask("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(f"this shallow clone has no commit in common with {remote.label}; run `git fetch --unshallow`")
    return Base("", "the empty repository")


def passes(update: Update, reason: str) -> int:
    tell(f"{update.name} {reason}")
    return 0


def adds_only_prose(repo: Repository, old: str, new: str) -> bool:
    changed = difference(repo, repo.tree(old), repo.tree(new))
    return changed is not None and all(skip_reason(path) == "prose" for path in changed)


def command_for(repo: Repository, head: str, base: Base) -> str:
    """What the user can paste to go on with the same run."""
    return shlex.join(["bugbot", "review", "--head", head, "--base", base.commit[:12] or repo.tree("")])


def review(repo: Repository, commit: str, branch: str, base: Base, command: str) -> int:
    from bugbot.cli.running import carry_out, deliver, place_order
    from bugbot.state.model import Request

    request = Request(head=commit, base=base.commit or repo.tree(""), command=command)
    order = replace(place_order(repo, request, {}, None, branch=branch), base=base)
    with redirect_stdout(sys.stderr):  # stdout is git's, and `git push --porcelain` is parsed
        return deliver(*carry_out(order), "text", None)
