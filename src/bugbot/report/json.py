"""`--format json`."""

import json

import msgspec

from bugbot.report.model import Report
from bugbot.workspace import Workspace


def render(report: Report, workspace: Workspace) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=2)  # ASCII only, so it cannot drive a terminal
