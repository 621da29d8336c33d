"""The side branch: the one thing that bugbot adds to the user's repository."""

from bugbot.change.git import Repository
from bugbot.errors import UsageError
from bugbot.fix.edits import patch
from bugbot.state.model import Fix, State
from bugbot.text import digest, plain
from bugbot.workspace import Workspace

EMAIL = "bugbot@localhost"
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "bugbot"), ("EMAIL", EMAIL))
}


def name_for(branch: str, mode: str, label: str = "") -> str:
    return f"bugbot/{branch or 'detached'}" + ("" if mode == "review" else f"-{mode}") + f"-{label}" * bool(label)


def signature(state: State) -> str:
    return digest(
        state.subject.commit, state.subject.tree, state.head, *(f.finding for f in state.fixes_with("landed"))
    )


def refuse_if_taken(repo: Repository, name: str) -> None:
    """The side branch is rewritten freely, so it must hold nobody's work."""
    rows = repo.ask(
        "for-each-ref", "--format=%(refname:lstrip=2)%09%(committeremail)%09%(worktreepath)%09.", "refs/heads/bugbot"
    )
    for other, email, worktree, _ in (row.split("\t") for row in rows.splitlines()):
        if name.startswith(f"{other}/") or other.startswith(f"{name}/"):
            raise UsageError(f"the branch {other} is in the way of {name}, where fixes go; rename it")
        if other == name and worktree:
            raise UsageError(
                f"{name}, where fixes go, is checked out in {worktree}; switch that worktree to another branch"
            )
        if other == name and email != f"<{EMAIL}>":
            raise UsageError(
                f"{name}, where fixes go, ends in a commit that is not bugbot's; rename or delete that branch"
            )


def publish(workspace: Workspace) -> None:
    """One commit for each fix, on top of the user's commit and, if there is any, their uncommitted work."""
    repo, store, state = workspace.repo, workspace.store, workspace.run.load()
    subject = state.subject
    name = name_for(subject.branch, state.mode, state.request.label)
    refuse_if_taken(repo, name)

    def commit(tree: str, parent: str, message: str) -> str:
        parents = ("-p", parent) if parent else ()
        return store.create("commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode(), env=IDENTITY)

    tip, tree = subject.commit, subject.tree
    if tree != repo.tree(tip):
        tip = commit(tree, tip, "Uncommitted work, as reviewed\n")
    for fix in state.fixes_with("landed"):
        tree = patch(store, tree, fix.changes)
        tip = commit(tree, tip, message_for(state, fix))
    store.pack(tip, subject.commit, repo.common_dir / "objects")
    repo.git("update-ref", "--no-deref", "-m", "bugbot: fixes", f"refs/heads/{name}", tip, env=IDENTITY)
    with workspace.run.edit() as now:
        now.published = signature(state)


def message_for(state: State, fix: Fix) -> str:
    if not fix.finding:
        return plain(f"{fix.title}\n\n{fix.summary}\n")
    finding = state.findings[fix.finding]
    body = fix.summary if fix.edits else "An earlier commit mends the cause; this adds the regression test."
    return plain(f"Fix: {finding.title}\n\n{body}\n\nBugbot-Finding: {finding.id}\n")
