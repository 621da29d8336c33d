"""Linux namespaces, through bubblewrap: the job sees the snapshot at the checkout's path, and its own network."""

import os
import shutil
from pathlib import Path

from bugbot.errors import SandboxError
from bugbot.sandbox import limits, staging
from bugbot.sandbox.access import Access, within
from bugbot.sandbox.backend import Backend, Launch
from bugbot.sandbox.base import Job

_ETC = Path(__file__).with_name("etc")
_SCRATCH = Path("/bugbot-scratch")  # the home and the ids are those of etc/passwd
_ISOLATION = "--unshare-all --unshare-user --uid 1000 --gid 1000 --hostname bugbot --cap-drop ALL --die-with-parent"
_TMPFS_BYTES = 1 << 30


class Bubblewrap(Backend):
    """With the snapshot under an overlay, which takes bubblewrap 0.11 and Linux 5.11."""

    name = "bubblewrap"
    mounts_at_checkout = True
    has_loopback = True
    overlay = True
    hardening: tuple[str, ...] = ("--disable-userns",)
    tmpfs: tuple[str, ...] = ("--size", str(_TMPFS_BYTES), "--tmpfs")

    def prepare(self, job: Job, tree: Path, folder: Path, access: Access) -> Launch:
        program, setsid = shutil.which("bwrap"), shutil.which("setsid", path=os.defpath)
        if not program or not setsid:
            raise SandboxError(f"{'setsid' if program else 'bwrap'} is not installed")
        outside = [(path, shown) for path, shown in access.rules if not within(path, self.checkout)]
        argv: list[str | Path] = [os.path.abspath(program), *_ISOLATION.split(), *self.hardening]
        argv += ["--proc", "/proc", "--dev", "/dev", *self.tmpfs, "/dev/shm", *self.tmpfs, "/tmp"]
        argv += ["--bind", folder / "scratch", _SCRATCH]
        for path, shown in outside:
            argv += ["--ro-bind", path, path] if shown else self._mask(path)
        argv += self._links(access)
        for file in _ETC.iterdir():
            argv += ["--ro-bind", file, f"/etc/{file.name}"]
        argv += self._tree(job, tree, folder / "tree", access)
        # Not --new-session: the namespace's init has to stay in the supervised group, so that one kill ends it all.
        argv += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--", setsid]
        return Launch([str(word) for word in argv], self.checkout, _SCRATCH, limits.TASKS)

    def _mask(self, path: Path) -> list[str | Path]:
        return [*self.tmpfs, path] if path.is_dir() else ["--ro-bind", "/dev/null", path]

    def _links(self, access: Access) -> list[str | Path]:
        """Recreate the links, such as /bin, that no mount brings along."""
        argv: list[str | Path] = []
        covered = [self.checkout]
        for name, real in sorted(access.aliases.items()):
            if not access.shows(name) and not any(within(name, folder) for folder in covered):
                argv += ["--symlink", real, name]
                covered.append(name)
        return argv

    def _tree(self, job: Job, tree: Path, layer: Path, access: Access) -> list[str | Path]:
        argv: list[str | Path]
        if self.overlay:
            layer.mkdir()
            argv = ["--overlay-src", tree, "--overlay-src", layer, "--tmp-overlay", self.checkout]
        else:
            staging.copy_tree(tree, layer)
            argv = ["--bind", layer, self.checkout]
        staging.lay_files(job.files, tree, layer)

        # A toolchain inside the checkout is borrowed like the rest. Mount points are made here, never by bwrap.
        toolchain = [path for path, shown in access.rules if shown and within(path, self.checkout)]
        toolchain += [
            name for name in access.aliases if within(name, self.checkout) and name.parent == name.parent.resolve()
        ]
        names = [*job.borrowed, *(str(path.relative_to(self.checkout)) for path in toolchain)]
        for place, source in staging.find_borrowed(names, self.checkout, tree, layer).items():
            point = layer / place
            point.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink():
                point.symlink_to(os.readlink(source))
            else:
                point.mkdir() if source.is_dir() else point.touch()
                argv += ["--ro-bind", source, self.checkout / place]
                for path, shown in access.rules:
                    if not shown and within(path, source):
                        argv += self._mask(self.checkout / place / path.relative_to(source))
        return argv


class CopyingBubblewrap(Bubblewrap):
    """Where there is no overlay: each job gets a copy of the snapshot."""

    overlay = False


class OldBubblewrap(CopyingBubblewrap):
    """Before 0.8, as on Ubuntu 22.04."""

    hardening = ()
    tmpfs = ("--tmpfs",)
