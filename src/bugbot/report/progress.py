"""Live progress on stderr: one line that rewrites itself on a terminal, and a line for each change elsewhere."""

import os
import sys
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Self

from bugbot.report.text import fit, width
from bugbot.review.standing import blocking
from bugbot.state.model import State
from bugbot.text import count, duration, plain

CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, state: State) -> None:
        self.live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.started = time.monotonic()
        self.cost_before = state.cost
        self.last = ""
        subject = state.subject
        what = (state.request.head and (subject.branch or subject.commit[:10])) or (
            "the index" if state.request.staged else "the working tree"
        )
        against = "" if state.request.whole else f" against {subject.base_label} ({subject.base_commit[:7] or 'empty'})"
        self.write(plain(f"bugbot {state.mode}: {what}{against}, agent: {state.config.agent}") + "\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.write(CLEAR_LINE * self.live)

    def update(self, state: State, tasks: Collection[str], chores: Collection[str]) -> None:
        roles = Counter(state.tasks[name].role for name in tasks)
        doing = [*(count(number, role) for role, number in roles.items()), *chores]
        if not doing:
            return
        queued = sum(task.id not in tasks for task in state.tasks_with("waiting"))
        found = sum(finding.status in ("open", "fixed") for finding in state.causes)
        parts = [f"round {state.round}" * bool(state.round), ", ".join(doing) + f" ({queued} waiting)" * bool(queued)]
        parts.append(f"{count(found, 'finding')}, {len(blocking(state))} blocking")
        line = " · ".join(filter(None, parts))
        cost = state.cost - self.cost_before
        spent = duration(time.monotonic() - self.started) + f" · ${cost:.2f}" * bool(cost)
        if self.live:
            self.write(CLEAR_LINE + fit(f"{line} · {spent}", width() - 1))
        elif line != self.last:
            self.write(f"{line} · {spent}\n")
        self.last = line

    def write(self, text: str) -> None:
        with suppress(OSError):  # the review goes on when nobody listens any more
            sys.stderr.write(text)
            sys.stderr.flush()
