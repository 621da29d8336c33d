"""The team's files: the contents of `.bugbot/`, keyed by path relative to that folder."""

from collections.abc import Mapping

TEAM_FOLDER = ".bugbot"
YAML_SUFFIXES = (".yaml", ".yml")


def files_under(files: Mapping[str, bytes], folder: str, suffixes: tuple[str, ...]) -> list[str]:
    """The paths at any depth below `folder`, sorted, without hidden files such as editors leave."""
    return sorted(
        path for path in files if path.startswith(f"{folder}/") and path.lower().endswith(suffixes) and "/." not in path
    )


def yaml_named(files: Mapping[str, bytes], stem: str) -> list[str]:
    return sorted(path for path in files if path.lower() in [stem + suffix for suffix in YAML_SUFFIXES])
