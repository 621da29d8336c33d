"""One layer of settings (the team's file, the user's file or the flags), checked, as a dict of what it sets."""

import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from bugbot.errors import UsageError
from bugbot.settings.config import Config, TeamConfig
from bugbot.settings.yaml_file import Document, KeyPath, convert_value
from bugbot.text import did_you_mean

ROLES = (
    *("hunter", "judge", "prover", "fixer", "verifier", "prober", "planner"),
    *("challenger", "builder", "assessor", "extractor", "modeller", "attacker"),
)
SERVICES = ("postgres",)

Layer = dict[str, Any]


def team_layer(data: bytes, source: str, user_source: str) -> Layer:
    document = Document(data, source, Config)
    for key in document.value:
        if key not in TeamConfig.__struct_fields__:
            raise document.error((key,), f"a repository may not set this; move it to your own {user_source}")
    return _checked(document)


def user_layer(data: bytes, source: str) -> Layer:
    return _checked(Document(data, source, Config))


def flag_layer(flags: Mapping[str, object]) -> Layer:
    types = {field.name: field.type for field in msgspec.structs.fields(Config)}
    layer = {}
    for name, value in flags.items():
        if value is not None:
            try:
                layer[name] = msgspec.to_builtins(convert_value(value, types[name]))
            except ValueError as error:
                raise UsageError(f"--{name.replace('_', '-')}: {error}") from None
    return layer


def _checked(document: Document) -> Layer:
    layer: Layer = document.value
    _check_project(document, layer, ())
    _check_patterns(document, layer.get("exclude", []), ("exclude",))
    for key, patterns in layer.get("scope", {}).items():
        _check_patterns(document, patterns, ("scope", key))
    for role in layer.get("roles", {}):
        _check_name(document, role, ROLES, ("roles", role))
    if "paths" in layer:
        layer["paths"] = _projects_by_folder(document, layer["paths"])
    readable = layer.get("sandbox", {}).get("read", [])
    for index, path in enumerate(readable):
        readable[index] = os.path.expanduser(path)
        if not os.path.isabs(readable[index]):
            raise document.error(("sandbox", "read", index), f"{path!r} must start with / or ~/")
    return layer


def _check_name(document: Document, name: str, known: tuple[str, ...], path: KeyPath) -> None:
    if name not in known:
        raise document.error(path, f"{name!r} is unknown{did_you_mean(name, known)}; choose from {', '.join(known)}")


def _check_project(document: Document, project: Layer, path: KeyPath) -> None:
    for index, service in enumerate(project.get("services", [])):
        _check_name(document, service, SERVICES, (*path, "services", index))
    for key in ("setup", "test"):
        # A blank command would succeed without running anything.
        if key in project and (not project[key].strip() or "\0" in project[key]):
            raise document.error((*path, key), "is not a command; give one, or remove the key")
        if "\N{NO-BREAK SPACE}" in project.get(key, ""):
            raise document.error((*path, key), "has a no-break space; retype it as a plain one")
    for name, value in project.get("env", {}).items():
        if not re.fullmatch(r"[^=\s\0]+", name) or "\0" in value:
            raise document.error((*path, "env", name), "is not an environment variable; write NAME: value")


def _projects_by_folder(document: Document, projects: dict[str, Layer]) -> dict[str, Layer]:
    folders = {}
    for key, project in projects.items():
        path = ("paths", key)
        folder = posixpath.normpath(key)
        if re.search(r"^(/|~|\.\.(/|$)|[A-Za-z]:)|[\\\0]", folder):
            raise document.error(path, "must be a folder inside the repository, such as services/api")
        if "*" in folder:
            raise document.error(path, "patterns do not work here; name each folder")
        if folder in folders:
            raise document.error(path, f"names the folder {folder} a second time; keep one entry")
        _check_project(document, project, path)
        folders[folder] = project
    return folders


def _check_patterns(document: Document, patterns: list[str], path: KeyPath) -> None:
    for index, pattern in enumerate(patterns):
        if fault := _pattern_fault(pattern):
            raise document.error((*path, index), f"{pattern!r} {fault}")


def _pattern_fault(pattern: str) -> str:
    """Why a pattern is invalid or would silently match nothing, if so."""
    from pathspec import GitIgnoreSpec

    if {".", ".."} & set(pattern.removeprefix("!").split("/")):
        return "never matches; write it from the top of the repository, without ./ or ../"
    if re.search(r"\{[^{},]*,[^{}]*\}", pattern):
        return "has braces, which gitignore patterns lack; write one pattern for each choice"
    if pattern.startswith(("\N{LEFT DOUBLE QUOTATION MARK}", "\N{LEFT SINGLE QUOTATION MARK}")):
        return "has curly quotes; retype them as straight ones"
    if re.search(r"\w\\[\w*]", pattern):
        return "has a backslash; separate folders with /"
    try:
        if GitIgnoreSpec.from_lines([pattern]).patterns[0].include is not None:
            return ""
    except (ValueError, IndexError, re.error):
        pass
    return "is not a gitignore pattern; write one such as build/ or *.min.js"
