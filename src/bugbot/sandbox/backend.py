"""The steps of running a job that all back ends share."""

import errno
import os
from abc import ABC, abstractmethod
from pathlib import Path

from msgspec import Struct

from bugbot.errors import SandboxError
from bugbot.process import supervise
from bugbot.sandbox import folders, limits, staging
from bugbot.sandbox.access import Access, Policy
from bugbot.sandbox.base import SCRATCH, TREE, Job, RefusedJob, Result
from bugbot.settings.config import SandboxConfig
from bugbot.text import decode, trim

_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": SCRATCH,
    "TMPDIR": SCRATCH,
    "LANG": "C.UTF-8",
    "USER": "bugbot",
    "LOGNAME": "bugbot",
    "GIT_CONFIG_NOSYSTEM": "1",  # git gives up when it sees these files but may not read them
    "GIT_ATTR_NOSYSTEM": "1",
}
# Printed from inside, to tell a sandbox that failed from a command that failed.
_STARTED = "<bugbot:started>"
_PROBE_SECONDS = 20


class Launch(Struct, frozen=True):
    prefix: list[str]  # runs the command that follows it, confined
    tree: Path  # as the job sees them
    scratch: Path
    tasks: int | None  # for RLIMIT_NPROC


class Backend(ABC):
    name: str
    mounts_at_checkout = False
    has_loopback = False

    def __init__(self, config: SandboxConfig, checkout: Path, workspace: Path) -> None:
        self.checkout = checkout
        self.workspace = workspace
        self._memory_mb = config.memory_mb
        self._policy = Policy(config.read, checkout, workspace)

    @abstractmethod
    def prepare(self, job: Job, tree: Path, folder: Path, access: Access) -> Launch:
        """Stage the job in the throwaway `folder`, which has an empty `scratch`."""

    def run(self, job: Job) -> Result:
        _validate(job)
        access = self._policy.access(job.readable, job.tree)
        try:
            parent = self.workspace if self.mounts_at_checkout else folders.neutral_place()
            with folders.throwaway(self.workspace, parent) as folder:
                (folder / "scratch").mkdir()
                launch = self.prepare(job, job.tree.resolve(strict=True), folder, access)
                return self._execute(job, launch, folder / "scratch")
        except UnicodeEncodeError as error:
            raise RefusedJob("a path or argument of the job is not valid text") from error
        except OSError as error:
            if error.errno in (errno.E2BIG, errno.ENAMETOOLONG):
                raise RefusedJob(f"the job cannot be run: {error.strerror}") from error
            raise SandboxError(f"the {self.name} sandbox could not prepare a job: {error}") from error

    def probe(self) -> None:
        """Run a job, and see that it can write to its tree but not read a file outside."""
        with folders.throwaway(self.workspace, self.workspace) as folder:
            (folder / "tree").mkdir()
            (folder / "outside").touch()
            argv = ["/bin/sh", "-c", 'true > file && ! true < "$1"', "sh", str(folder / "outside")]
            result = self.run(Job(argv, folder / "tree", _PROBE_SECONDS))
        if result.exit_code:
            raise SandboxError(f"the {self.name} sandbox failed its self-test: {_one_line(result.output)}")

    def _execute(self, job: Job, launch: Launch, scratch: Path) -> Result:
        def fill(text: str) -> str:
            return text.replace(TREE, str(launch.tree)).replace(SCRATCH, str(launch.scratch))

        # The job's variables are set inside: LD_PRELOAD and its like must not reach the program that confines it.
        variables = [f"{name}={fill(value)}" for name, value in {**_ENVIRONMENT, **job.env}.items()]
        script = f'{limits.ulimits(self._memory_mb, launch.tasks)}; printf "{_STARTED}"; cd "$1" && shift && exec "$@"'
        inside = ["/usr/bin/env", "-i", *variables, "/bin/sh", "-c", script, "sh", str(launch.tree / job.cwd)]
        guard = limits.Guard(self._memory_mb)
        argv = [*launch.prefix, *inside, *map(fill, job.argv)]
        finished = supervise(argv, cwd="/", env={}, seconds=job.seconds, must_stop=guard.exceeded)

        before, started, after = decode(finished.output).partition(_STARTED)
        if guard.complaint:
            after += f"\n[the sandbox ended this job: it used {guard.complaint}]\n"
        elif finished.stopped:
            raise SandboxError("the job was interrupted, so it has no result")
        elif not started and not finished.timed_out:
            raise SandboxError(f"the {self.name} sandbox did not start: {_one_line(before)}")
        found = {name: staging.collect(scratch, name) for name in job.collect}
        collected = {name: content for name, content in found.items() if content is not None}
        return Result(finished.exit_code, before + after, finished.timed_out, collected)


class CopyingBackend(Backend):
    """A back end that cannot mount: the job works in a copy, with links to what it borrows."""

    @abstractmethod
    def confine(self, folder: Path, writable: list[Path], access: Access) -> list[str]:
        """The command prefix."""

    def task_limit(self) -> int | None:
        return None

    def prepare(self, job: Job, tree: Path, folder: Path, access: Access) -> Launch:
        copy, scratch = folder / (self.checkout.name if self.checkout.name != "scratch" else "tree"), folder / "scratch"
        staging.copy_tree(tree, copy)
        staging.lay_files(job.files, tree, copy)
        for place, source in staging.find_borrowed(job.borrowed, self.checkout, tree, copy).items():
            (copy / place).parent.mkdir(parents=True, exist_ok=True)
            staging.link_borrowed(source, copy / place)
            if not source.is_symlink():
                access.rules.append((source, True))
        return Launch(self.confine(folder, [copy, scratch], access), copy, scratch, self.task_limit())


def _validate(job: Job) -> None:
    for name in (job.cwd, *job.files, *job.borrowed, *job.collect):
        staging.relative(name)
    if not job.argv:
        raise RefusedJob("the job has no command")
    if any("\0" in text for text in (*job.argv, *job.env.values(), *map(os.fspath, job.readable))):
        raise RefusedJob("the job's command, environment or paths contain a NUL character")
    for name in job.env:
        if not (name.isascii() and name.isidentifier()):
            raise RefusedJob(f"{name!r} is not a name for an environment variable; use letters, digits and _")


def _one_line(output: str) -> str:
    return " ".join(trim(output, 400).split()) or "no output"
