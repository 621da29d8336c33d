"""Where repository code and model-written code run. No sandbox, no execution."""

from bugbot.errors import SandboxError
from bugbot.sandbox.base import SCRATCH, TREE, Job, RefusedJob, Result, Sandbox
from bugbot.sandbox.selection import open_sandbox

__all__ = ["SCRATCH", "TREE", "Job", "RefusedJob", "Result", "Sandbox", "SandboxError", "open_sandbox"]
