"""What a job may read outside its own folders."""

import glob
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from bugbot.errors import SandboxError
from bugbot.sandbox.base import RefusedJob

_LINUX_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /nix/store /sys/devices/system/cpu
    /etc/alternatives /etc/ld.so.cache /etc/ld-musl-* /etc/localtime /etc/timezone /etc/os-release /etc/mime.types
    /etc/protocols /etc/services /etc/fonts /etc/python3* /etc/java* /etc/crypto-policies
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust
"""
_MACOS_SYSTEM = """
    /usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer/CommandLineTools /Library/Frameworks /Library/Java /Applications/Xcode*.app
    /opt/homebrew /nix/store /var/db/dyld /var/db/timezone /var/db/xcode_select_link /var/select
    /etc/localtime /etc/hosts /etc/passwd /etc/group /etc/protocols /etc/services /etc/apache2/mime.types
    /etc/ssl/cert.pem /etc/ssl/openssl.cnf
"""
# Hidden even where a folder above them is readable.
_SECRETS = """
    ~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.docker ~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.git-credentials
    ~/.claude ~/.claude.json ~/.codex ~/.config/gh ~/.config/gcloud ~/.config/git ~/.local/share/keyrings
    ~/.cargo/credentials ~/.cargo/credentials.toml ~/.m2/settings.xml ~/.gradle/gradle.properties ~/Library/Keychains
    /usr/local/var /usr/local/etc/npmrc /opt/homebrew/var /opt/homebrew/etc/npmrc
"""
# Never a toolchain: these may not be asked for whole, and the second group not even in part.
_TOO_WIDE = "/home /Users /root /tmp /var/tmp /var/lib /opt /mnt /media ~/.config ~/.cache ~/.local/share ~/Library"
_OFF_LIMITS = "/proc /sys /dev /etc /run/user /run/secrets"
_GIT_MARKS = ("HEAD", "objects", "refs")


class Access(Struct, frozen=True):
    rules: list[tuple[Path, bool]]  # real paths, parents first, and whether each is readable; the deepest decides
    aliases: dict[Path, Path]  # other names under which readable paths were asked for

    def shows(self, path: Path) -> bool:
        return next((shown for rule, shown in reversed(self.rules) if within(path, rule)), False)


def within(path: Path, folder: Path) -> bool:
    """`Path.is_relative_to`, many times quicker."""
    return f"{path}/".startswith(f"{folder}/".replace("//", "/"))


class Policy:
    """The system's folders and the user's `sandbox.read`, less everything private."""

    def __init__(self, read: Sequence[str], checkout: Path, workspace: Path) -> None:
        self._checkout = checkout
        system = _MACOS_SYSTEM if sys.platform == "darwin" else _LINUX_SYSTEM
        granted = [Path(found) for pattern in system.split() for found in glob.glob(pattern)]
        granted += map(_configured, read)
        self._granted = {path: _real(path) for path in granted if os.path.exists(path)}
        # A linked worktree has its git folder, and the main checkout around that, elsewhere.
        git = [folder for folder in workspace.parents if all(os.path.exists(folder / name) for name in _GIT_MARKS)]
        checkouts = [checkout, *(folder.parent for folder in git if folder.name == ".git")]
        private = [checkout / ".git", *git, workspace, *_expand(_SECRETS)]
        self._secret = [folder for folder in private if not within(checkout, folder)]  # no part may be asked for
        self._whole = [*checkouts, *git, *_expand("~")]  # nor these whole, or a folder above them

    def access(self, readable: Iterable[Path], tree: Path) -> Access:
        """Add a job's toolchain folders, which the reviewed repository may have had a hand in choosing."""
        named = dict(self._granted)
        standing = self._combine(named)
        for path in readable:
            if not path.is_absolute():
                raise RefusedJob(f"the toolchain folder {str(path)!r} is not an absolute path")
            real = _real(path)
            if os.path.exists(real):
                if not standing.shows(real):
                    self._check(path, real)
                # What the snapshot has itself must come from there, or base would run the checkout's code.
                if not (within(real, self._checkout) and os.path.lexists(tree / real.relative_to(self._checkout))):
                    named[Path(os.path.normpath(path))] = real
        return self._combine(named)

    def _check(self, path: Path, real: Path) -> None:
        too_wide = any(within(folder, real) for folder in (*self._whole, *_expand(f"{_TOO_WIDE} {_OFF_LIMITS}")))
        if too_wide or any(within(real, folder) for folder in (*self._secret, *_expand(_OFF_LIMITS))):
            name = repr(str(path)) + (f", which is {str(real)!r}" if real != path else "")
            raise RefusedJob(
                f"the sandbox will not expose {name}: that is more than a toolchain; check the project's "
                "pyvenv.cfg and links, or list the folder under sandbox.read in your own settings"
            )

    def _combine(self, named: dict[Path, Path]) -> Access:
        wanted = dict.fromkeys((*self._whole, *self._secret), False) | dict.fromkeys(named.values(), True)
        wanted[self._checkout] = False
        access = Access([], {name: real for name, real in named.items() if name != real})
        for path, shown in sorted(wanted.items(), key=lambda rule: len(rule[0].parts)):
            if access.shows(path) != shown:
                access.rules.append((path, shown))
        return access


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _expand(names: str) -> list[Path]:
    return [_real(path) for path in map(os.path.expanduser, names.split()) if os.path.exists(path)]


def _configured(name: str) -> Path:
    path = Path(os.path.normpath(os.path.expanduser(name)))
    if "\0" in name or not path.is_absolute() or _real(path) == Path("/"):
        raise SandboxError(f"sandbox.read has {name!r}; give a folder below /, starting with / or ~")
    return path
