"""`--dry-run`: what a review would start with."""

import json
from collections import Counter

from bugbot.review.dealing import next_sweeps
from bugbot.state.model import State
from bugbot.text import count, plain, some

TOKENS_PER_CHANGED_LINE = 30  # with its enclosing function
TOKENS_PER_BRIEF = 4000


def estimate(state: State, as_json: bool) -> str:
    sweeps = next_sweeps(state)
    sizes = [sum(file.size for file in sweep.files.values()) for sweep in sweeps]
    hunters = sum(sweep.hunters for sweep in sweeps)
    tokens = sum(
        s.hunters * (TOKENS_PER_BRIEF + n * TOKENS_PER_CHANGED_LINE) for s, n in zip(sweeps, sizes, strict=True)
    )
    skipped = {file.path: file.skipped for file in state.files if file.skipped}
    subject, config = state.subject, state.config
    if as_json:
        bundles = [{"files": list(sweep.files), "hunters": sweep.hunters} for sweep in sweeps]
        plan = {"base": subject.base_commit, "agent": config.agent, "bundles": bundles, "skipped": skipped}
        return json.dumps(plan | {"hunters": hunters, "brief_tokens": tokens}, indent=2)
    rows = [("Base", f"{subject.base_label} ({subject.base_commit[:7]})"), ("Agent", config.agent)]
    rows += [
        (f"Bundle {number}", f"{count(sweep.hunters, 'hunter')}, {count(size, 'line')}: {some(sweep.files)}")
        for number, (sweep, size) in enumerate(zip(sweeps, sizes, strict=True), 1)
    ]
    reasons = Counter(skipped.values())
    rows.append(("Skipped", ", ".join(f"{number} {reason}" for reason, number in reasons.items()) or "nothing"))
    follow_up = "; then a judge if they find anything, and another round if it is CRITICAL"
    first = f"{count(hunters, 'hunter')} with briefs of about {round(tokens, -3):,} tokens in all{follow_up}"
    rows.append(("Estimate", first if hunters else "no hunter: nothing has changed that needs one"))
    rows.append(("Caps", f"{count(config.max_rounds, 'round')}, {config.max_minutes:g} minutes, ${config.max_cost:g}"))
    return "\n".join(plain(f"{label:<11}{text}") for label, text in rows)
