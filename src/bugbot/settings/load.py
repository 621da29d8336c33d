"""Everything that a run is configured with: defaults, then the team's files, the user's own, and the flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import msgspec

from bugbot.errors import UsageError
from bugbot.settings.angles import Angle, load_angles
from bugbot.settings.config import Config
from bugbot.settings.dismissals import Dismissal, load_dismissals
from bugbot.settings.layers import Layer, flag_layer, team_layer, user_layer
from bugbot.settings.team_files import TEAM_FOLDER, YAML_SUFFIXES, files_under, yaml_named
from bugbot.settings.yaml_tree import MAX_BYTES, file_error
from bugbot.text import decode

MAX_STANDARDS_BYTES = 200_000
ADDITIVE = {("exclude",), ("scope", "deny")}


@dataclass(frozen=True)
class Settings:
    config: Config
    angles: list[Angle]
    standards: dict[str, str]  # text by path below standards/
    dismissals: list[Dismissal]


def load_settings(files: Mapping[str, bytes], flags: Mapping[str, object]) -> Settings:
    """`files` is `.bugbot/` at the base commit. `flags` has Config's field names; None means not given."""
    layers = [_team_config(files), _user_config(), flag_layer(flags)]
    return Settings(
        config=msgspec.convert(reduce(_merge, layers), Config),
        angles=load_angles(files),
        standards=_standards(files),
        dismissals=[
            dismissal
            for path in yaml_named(files, "dismissed")
            for dismissal in load_dismissals(files[path], f"{TEAM_FOLDER}/{path}")
        ],
    )


def user_config_path() -> Path:
    # A relative XDG_CONFIG_HOME is invalid, and would let the reviewed repository supply the user's settings.
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    return Path(folder if os.path.isabs(folder) else os.path.expanduser("~/.config"), "bugbot", "config.yaml")


def _team_config(files: Mapping[str, bytes]) -> Layer:
    paths = yaml_named(files, "config")
    sources = [f"{TEAM_FOLDER}/{path}" for path in paths]
    _refuse_rivals(sources)
    return team_layer(files[paths[0]], sources[0], str(user_config_path())) if paths else {}


def _user_config() -> Layer:
    found = {}
    for path in map(user_config_path().with_suffix, YAML_SUFFIXES):
        if not path.is_absolute():  # there is no home folder
            continue
        try:
            with path.open("rb") as file:
                found[str(path)] = file.read(MAX_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}; make it a readable file, or remove it") from None
    _refuse_rivals(list(found))
    return next((user_layer(data, source) for source, data in found.items()), {})


def _refuse_rivals(sources: list[str]) -> None:
    if len(sources) > 1:
        raise UsageError(f"both {sources[0]} and {sources[1]} exist; keep one of them")


def _merge(lower: Layer, upper: Layer, path: tuple[str, ...] = ()) -> Layer:
    merged = dict(lower)
    for key, value in upper.items():
        if isinstance(value, dict):
            merged[key] = _merge(lower.get(key, {}), value, (*path, key))
        elif (*path, key) in ADDITIVE:
            merged[key] = [*lower.get(key, []), *value]
        else:
            merged[key] = value
    return merged


def _standards(files: Mapping[str, bytes]) -> dict[str, str]:
    standards = {}
    total = 0
    for path in files_under(files, "standards", (".md",)):
        source = f"{TEAM_FOLDER}/{path}"
        total += len(files[path])
        if total > MAX_STANDARDS_BYTES:
            raise file_error(source, 1, f"the standards exceed {MAX_STANDARDS_BYTES:,} bytes in all; shorten them")
        if b"\0" in files[path]:
            raise file_error(source, 1, "this is not UTF-8 text; save the file as UTF-8")
        if text := decode(files[path]).replace("\r\n", "\n").strip():
            standards[path.removeprefix("standards/")] = text
    return standards
