"""Starting a run, or taking it up again on what the user has now."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from bugbot.change.files import printable
from bugbot.change.git import Repository, split_paths
from bugbot.change.objects import ObjectStore, read_blobs
from bugbot.change.snapshot import Snapshot, refuse_unfinished_merge, take_snapshot
from bugbot.change.target import Base, choose_base, resolve
from bugbot.errors import UsageError
from bugbot.fix import branch as side_branch
from bugbot.review.dismissing import own_dismissals
from bugbot.review.scratch import is_unused_log
from bugbot.review.syncing import sync
from bugbot.settings.angles import pick_angles
from bugbot.settings.load import Settings, load_settings
from bugbot.state.model import Request, State, Subject
from bugbot.state.store import DamagedState, Run
from bugbot.workspace import Workspace

TEAM_FOLDER = ".bugbot/"


@dataclass(frozen=True)
class Order:
    """A request that has been checked. Nothing has been written yet."""

    run: Run
    mode: str
    request: Request
    settings: Settings
    branch: str
    commit: str
    base: Base


def check_request(
    repo: Repository, request: Request, flags: Mapping[str, object], mode: str = "review", branch: str = ""
) -> Order:
    """`branch` names the run to continue where `request.head` is only a commit id."""
    if request.head and request.staged:
        raise UsageError("--head and --staged each choose what to review; give only one")
    if not request.head:
        refuse_unfinished_merge(repo)
    commit = resolve(repo, request.head) if request.head else repo.commit("HEAD")
    branch = branch or repo.branch(request.head or "HEAD")
    # With no diff the base only supplies the team's settings, so any checkout will do.
    base = Base(commit, "the last commit") if request.whole and not request.base else None
    base = base or choose_base(repo, commit, branch, request.base)
    try:
        settings = load_settings(team_files(repo, base.commit), flags)
    except UsageError as error:
        if not str(error).startswith(TEAM_FOLDER):
            raise
        raise UsageError(f"{error} (in {base.label}, from where team settings are read)") from None
    request.angles = [angle.id for angle in pick_angles(settings.angles, request.angles)] if request.angles else []
    for path in request.paths:
        if not os.path.lexists(repo.root / path) and not any(has_path(repo, c, path) for c in (commit, base.commit)):
            raise UsageError(f"no file or folder {path!r} in this repository; for a branch or commit, use --base REF")
    if request.fix:
        side_branch.refuse_if_taken(repo, side_branch.name_for(branch, mode, request.label))
    name = branch or request.head or f"detached:{repo.git_dir.name}"
    return Order(
        Run.named(repo, mode, name, "all" * request.whole + request.topic),
        mode,
        request,
        settings,
        branch,
        commit,
        base,
    )


def has_path(repo: Repository, commit: str, path: str) -> bool:
    return bool(commit and repo.ask("ls-tree", commit, "--", path))


def team_files(repo: Repository, commit: str) -> dict[str, bytes]:
    """Team settings come from the base commit, so that a change cannot loosen its own review."""
    rows = split_paths(repo.git("ls-tree", "-r", "-z", commit, "--", TEAM_FOLDER)) if commit else []
    blobs = {path: head.split()[2] for head, path in (row.split("\t", 1) for row in rows) if " blob " in head}
    contents = read_blobs(repo, list(blobs.values())) if blobs else ()
    return dict(zip((path.removeprefix(TEAM_FOLDER) for path in blobs), contents, strict=True))


def snapshot_for(store: ObjectStore, request: Request) -> Snapshot:
    if request.head:
        return Snapshot(store.repo.tree(resolve(store.repo, request.head)))
    return take_snapshot(store, request.staged, ignore=[request.output])


def subject_for(store: ObjectStore, request: Request, branch: str, commit: str, base: Base) -> Subject:
    snapshot = snapshot_for(store, request)
    return Subject(
        branch=branch,
        base_commit=base.commit,
        base_label=base.label,
        base_tree=store.repo.tree(base.commit),
        commit=commit,
        tree=snapshot.tree,
        untracked=[printable(path) for path in snapshot.untracked],
        left_out={printable(path): why for path, why in snapshot.left_out.items()},
    )


def follow_worktree(workspace: Workspace, state: State) -> None:
    """Turn a run to the working tree as it is now, keeping its base and settings."""
    request = replace(state.request, head=None, staged=False)
    base = Base(state.subject.base_commit, state.subject.base_label)
    subject = subject_for(workspace.store, request, state.subject.branch, workspace.repo.commit("HEAD"), base)
    sync(workspace, state, subject, request)


def is_stale(workspace: Workspace, state: State) -> bool:
    """Whether the user's content has changed since it was reviewed. A growing log among untracked files is no
    change."""
    try:
        now = snapshot_for(workspace.store, state.request)
    except UsageError:
        return True
    edited = workspace.store.changes(state.subject.tree, now.tree) if now.tree != state.subject.tree else []
    return any(
        change.path not in now.untracked or not is_unused_log(workspace, state, change.path) for change in edited
    )


def begin(workspace: Workspace, order: Order, save: bool = True) -> State:
    """Bring the run's state up to the user's present content. The caller owns the run."""
    run, repo, settings = workspace.run, workspace.repo, order.settings
    workspace.config = settings.config
    subject = subject_for(workspace.store, order.request, order.branch, order.commit, order.base)
    with run.lock():
        notes: list[str] = []
        state = load_or_inherit(order, subject, notes, save) or State(
            id=run.id,
            mode=order.mode,
            request=order.request,
            config=settings.config,
            angles=[],
            subject=subject,
            head="",
        )
        if not (state.paused and settings.config.agent == "host"):
            state.notes = notes
            retry_what_failed(state)
        state.config, state.angles, state.standards = settings.config, settings.angles, settings.standards
        state.dismissals = [*settings.dismissals, *own_dismissals(repo)]
        state.stopped = ""
        sync(workspace, state, subject, order.request)
        if save:
            run.save(state)
            run.make_latest()
    return state


def load_or_inherit(order: Order, subject: Subject, notes: list[str], save: bool) -> State | None:
    run = order.run
    if run.file.exists():
        try:
            return run.load()
        except DamagedState:
            if not save:
                raise
            notes.append(f"The state file was damaged, so the review started anew. It is kept at {run.keep_aside()}")
            return None
    with suppress(UsageError):  # the same content under a new branch name needs no new hunt
        other = Run.latest(run.repo)
        state = other.load()
        alike = state.mode == order.mode == "review" and state.request.whole == order.request.whole
        if alike and state.subject.tree == subject.tree and not state.tasks_with("waiting", "failed"):
            for name in ("objects", "proofs"):
                if (other.folder / name).exists():
                    shutil.copytree(other.folder / name, run.folder / name, dirs_exist_ok=True, copy_function=copy_new)
            state.id, state.published = run.id, ""
            return state
    return None


def copy_new(source: str, target: str) -> None:
    with suppress(FileExistsError):  # both folders name files by their content
        os.link(source, target)


def retry_what_failed(state: State) -> None:
    """A new start gives failed agents and fixes new attempts, and a pre-pass that had trouble a new try: its
    cause may be mended."""
    for task in state.tasks_with("waiting", "failed"):
        task.status, task.attempts = "waiting", 0
    for fix in state.fixes_with("rejected", "dropped"):
        fix.forgiven = True
    prepass = state.prepass
    if prepass and (prepass.problems or prepass.lint.problems):
        state.prepass = None
    elif prepass and prepass.suite and (prepass.suite.problems or prepass.suite.new_failures):
        prepass.suite = None
