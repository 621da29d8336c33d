"""macOS, through `sandbox-exec`."""

from pathlib import Path

from bugbot.sandbox.access import Access
from bugbot.sandbox.backend import CopyingBackend

_PROFILE = Path(__file__).with_name("seatbelt.sb")
_READ = "allow file-read-data file-read-xattr file-map-executable"
_HIDE = "deny file-read-data file-read-xattr file-map-executable"
_WRITE = f"{_READ} file-write*"


class Seatbelt(CopyingBackend):
    name = "seatbelt"

    def confine(self, folder: Path, writable: list[Path], access: Access) -> list[str]:
        """Paths go in as parameters, so no character in them can become part of the profile."""
        rules = [(path, _READ if shown else _HIDE) for path, shown in access.rules]
        rules += [(path, _WRITE) for path in writable]
        profile, parameters = _PROFILE.read_text(), []
        for number, (path, action) in enumerate(rules):
            profile += f'({action} (subpath (param "PATH_{number}")))\n'
            parameters += ["-D", f"PATH_{number}={path}"]
        return ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--"]
