"""The angles of attack: the built-in catalog and the team's own."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from msgspec import Struct

from bugbot.errors import UsageError
from bugbot.settings.team_files import TEAM_FOLDER, YAML_SUFFIXES, files_under
from bugbot.settings.yaml_file import Document
from bugbot.text import did_you_mean

Trigger = Literal["simple-path", "complex-path", "boundary", "error-recovery", "stress", "interaction", "configuration"]
TRIGGERS: tuple[str, ...] = get_args(Trigger)
MAX_ANGLE_BYTES = 20_000

# Named here, not found by listing the folder: a lost file must fail the run, not shrink the review.
CATALOG = {
    "cross-feature": ("other-callers", "overrides-and-plugins", "stale-copies", "sibling-paths"),
    "data-integrity": ("round-trips", "absent-empty-falsy", "conversion", "aliasing"),
    "contracts": ("broken-promise", "deleted-lines", "producer-consumer", "library-misuse"),
    "failure": ("changed-errors", "partial-failure", "resource-lifetime", "retry-and-cancel"),
    "security": ("injection", "authorisation", "leaked-secrets", "unbounded-input"),
    "edges-and-stress": ("boundaries", "time-and-text", "growth", "concurrency"),
    "environment": ("option-combinations", "platforms-and-versions", "stored-data", "display"),
}


class Angle(Struct, forbid_unknown_fields=True):
    id: str
    category: str
    title: str
    triggers: list[Trigger]
    attack: str
    example: str


def load_angles(files: Mapping[str, bytes]) -> list[Angle]:
    """The built-in angles and the team's, grouped by category."""
    angles = {angle.id: angle for angle in _built_in()}
    owners = dict.fromkeys(angles, "a built-in angle")
    categories = list(CATALOG)
    for path in files_under(files, "angles", YAML_SUFFIXES):
        document = Document(files[path], f"{TEAM_FOLDER}/{path}", Angle, MAX_ANGLE_BYTES)
        angle = _checked(document)
        if angle.id in owners:
            raise document.error(("id",), f"{angle.id} is taken by {owners[angle.id]}; choose another id")
        # --angle takes ids and categories alike, so no name may be both.
        if angle.category in angles:
            raise document.error(("category",), f"{angle.category} is the id of an angle; choose another category")
        if angle.category not in categories:
            categories.append(angle.category)
        if angle.id in categories:
            raise document.error(("id",), f"{angle.id} is the name of a category; choose another id")
        angles[angle.id] = angle
        owners[angle.id] = document.source
    return sorted(angles.values(), key=lambda angle: categories.index(angle.category))


def pick_angles(angles: Sequence[Angle], wanted: Sequence[str]) -> list[Angle]:
    """The angles that `wanted` names by id or category, in catalog order; all of them if it names none."""
    known = [angle.id for angle in angles] + [angle.category for angle in angles]
    names = [name.strip().lower() for text in wanted for name in text.split(",")]
    for name in names:
        if name not in known:
            raise UsageError(f"unknown angle {name!r}{did_you_mean(name, known)}; `bugbot angles` lists them")
    return [angle for angle in angles if not names or angle.id in names or angle.category in names]


def catalog_folder() -> Path:
    """Inside the package in a wheel, at the top of the repository in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "angles" if (package / "angles" / next(iter(CATALOG))).is_dir() else package.parents[1] / "angles"


def _built_in() -> list[Angle]:
    folder = catalog_folder()
    paths = [folder / category / f"{name}.yaml" for category, names in CATALOG.items() for name in names]
    try:
        return [_checked(Document(path.read_bytes(), str(path), Angle, MAX_ANGLE_BYTES)) for path in paths]
    except OSError as error:
        raise UsageError(f"cannot read the angle {error.filename}: {error.strerror}; reinstall bugbot") from None


def _checked(document: Document) -> Angle:
    fields: dict[str, Any] = {
        key: value.strip() if isinstance(value, str) else value for key, value in document.value.items()
    }
    for key, value in fields.items():
        if not value:
            raise document.error((key,), "is empty; fill it in")
    for key in ("id", "category"):
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", fields[key]):
            raise document.error((key,), "use lower-case letters, digits and hyphens, as in tenant-isolation")
    return Angle(**fields)
