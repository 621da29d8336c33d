"""What the behaviour diff leaves in the state file, beside its findings."""

from msgspec import Struct


class Behaviour(Struct, kw_only=True):
    base_tree: str
    head: str  # follows the fixes that land, which are not compared again
    paths: list[str] = []  # those that the run was narrowed to
    notes: list[str] = []  # for the report: what was compared, and what was not reached
    leads: dict[str, list[str]] = {}  # for hunters, by file
