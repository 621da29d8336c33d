"""What kind of file a path names. The patterns are in paths.yaml."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

TOO_LARGE = "too large"


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


@cache
def kinds() -> dict[str, Any]:
    import yaml

    table: dict[str, Any] = yaml.load(Path(__file__).with_name("paths.yaml").read_bytes(), yaml.CSafeLoader)
    return table


@cache
def kind_matcher(kind: str, group: str = "") -> Callable[[str], bool]:
    return matcher((kinds()[group] if group else kinds())[kind])


def is_kind(kind: str, path: str) -> bool:
    return kind_matcher(kind)(path.lower())


def is_source(path: str) -> bool:
    return is_kind("source", path)


def is_test(path: str) -> bool:
    return is_kind("test", path)


def is_secret(path: str) -> bool:
    return is_kind("secret", path)


def is_log(path: str) -> bool:
    return is_kind("log", path) and not is_kind("steering", path)  # requirements.txt is no log


def skip_reason(path: str) -> str:
    """Why a file of this name is not reviewed, or "" if it is."""
    if path.rpartition("/")[2].lower().removesuffix(".txt") in kinds()["prose_names"] and not is_kind("steering", path):
        return "prose"
    groups = ["skipped"] if is_source(path) or is_kind("steering", path) else ["skipped", "skipped_unless_code"]
    return next((kind for group in groups for kind in kinds()[group] if kind_matcher(kind, group)(path.lower())), "")
