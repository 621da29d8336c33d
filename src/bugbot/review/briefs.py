"""What hunters, provers and judges are told."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from bugbot.behaviour.chore import leads_in
from bugbot.change.context import FileDiff, diff_files, find_callers, stated_intent
from bugbot.change.files import ChangedFile
from bugbot.files import locked, write_atomically
from bugbot.prompting import render
from bugbot.review.coverage import hunts_only_fixes
from bugbot.review.dealing import share_of, shuffled
from bugbot.review.prepassing import changed_paths
from bugbot.state.findings import Finding
from bugbot.state.model import Sweep
from bugbot.text import digest
from bugbot.tools.dispatch import Call, Prompt

MAX_LISTED_FILES = 150
MAX_KNOWN = 300
MAX_LEADS = 30
MAX_CONTEXT_LINES = 3000


class Briefing(msgspec.Struct):
    """What the hunters of one sweep have in common."""

    shared: str
    diffs: list[FileDiff]


def background(call: Call) -> dict[str, Any]:
    """The values that every role's template may use."""
    workspace, state = call.workspace, call.state
    subject = state.subject
    folder = workspace.show_to_agents(call.head)
    return {
        "folder": folder,
        "whole": state.request.whole,
        "can_run": bool(state.prepass and state.prepass.sandbox),
        "project": workspace.bench.describe(workspace.exports.path(state.head), changed_paths(state)),
        "intent": stated_intent(
            workspace.store, subject.base_commit, subject.commit, [] if state.request.whole else state.files
        ),
        "standards": state.standards,
    }


def prompt_from(call: Call, template: str, **values: Any) -> Prompt:
    """For templates with a `shared` and an `own` block."""
    values = background(call) | values
    return Prompt(render(template, "shared", **values), render(template, "own", **values))


def hunter_prompt(call: Call) -> Prompt:
    state, task = call.state, call.task
    assert task.sweep is not None
    sweep = state.sweeps[task.sweep]
    briefing = once(call, f"sweep-{task.sweep}-{state.head}", lambda: brief_sweep(call, sweep))
    random = Random(f"{state.request.seed}:{task.id.rpartition('-')[0]}")
    diffs = {diff.path: diff for diff in briefing.diffs}
    share = share_of(state, task, briefing.diffs)
    blocks = {
        path: [block.replace("@@", "@@ [yours]", (path, n) in share) for n, block in enumerate(diff.blocks)]
        for path, diff in diffs.items()
    }
    own = render(
        "hunter",
        "own",
        angles=[angle for angle in state.angles if angle.id in task.angles],
        diffs=[(diffs[path], shuffled(random, blocks[path])) for path in task.files],
        edited=sweep.since,
        share=share,
        reported=[f for f in state.findings.values() if any(claim.task == task.id for claim in f.claims)],
    )
    return Prompt(briefing.shared, own)


def once(call: Call, name: str, make: Callable[[], Briefing]) -> Briefing:
    """Made by the first hunter and read by the rest, so that their prompts start with the very same bytes."""
    file = call.workspace.run.folder / "briefs" / f"{digest(name)}.json"
    with locked(file.with_suffix(".lock")):
        if not file.exists():
            write_atomically(file, msgspec.json.encode(make()))
    return msgspec.json.decode(file.read_bytes(), type=Briefing)


def brief_sweep(call: Call, sweep: Sweep) -> Briefing:
    state, store = call.state, call.workspace.store
    files = [
        replace(file, base=sweep.since[path]) if path in sweep.since else file for path, file in sweep.files.items()
    ]
    diffs = diff_files(store, files)
    values = background(call)
    here_first = sorted(state.causes, key=lambda finding: (finding.file not in sweep.files, finding.rank))
    earlier = [f for f in here_first if f.claims or f.dismissed or f.priority != "INFO"]
    others = [file for file in state.files if file.path not in sweep.files and file.skipped != "proof"]
    shared = render(
        "hunter",
        "shared",
        **values,
        callers=find_callers(values["folder"], diffs) if not state.request.whole else {},
        known=[f for f in earlier if is_known(f, sweep)][:MAX_KNOWN],
        leads=[f for f in here_first if f not in earlier and f.file in sweep.files][:MAX_LEADS],
        untested=leads_in(state, sweep.files)[:MAX_LEADS],
        others=others[:MAX_LISTED_FILES],
        more_others=max(len(others) - MAX_LISTED_FILES, 0),
        edits_only=bool(sweep.since) and all(p in sweep.since or not f.base for p, f in sweep.files.items()),
        fixes_only=hunts_only_fixes(state, sweep),
        whole_change=write_whole_change(call) if sweep.since else None,
    )
    return Briefing(shared, diffs)


def is_known(finding: Finding, sweep: Sweep) -> bool:
    """Hunters are not told of their own round's claims: agreement only counts when it is independent."""
    if finding.claims and finding.round >= sweep.round:
        return False
    return finding.status != "refuted" and not (finding.status == "set-aside" and finding.gone)


def shown(call: Call, files: list[ChangedFile]) -> list[tuple[FileDiff, list[str]]]:
    """Files as the `_diffs` template takes them."""
    return [(diff, diff.blocks) for diff in diff_files(call.workspace.store, files)]


def write_whole_change(call: Call) -> str:
    """The whole diff as a file beside the code, for the agent that wants it. Returns its path."""
    diffs = shown(call, [file for file in call.state.files if not file.skipped])
    file = call.workspace.reading_folder / ".bugbot-change.txt"
    write_atomically(file, render("_diffs", diffs=diffs).encode())
    return str(file)


def change_around(call: Call, findings: Sequence[Finding]) -> dict[str, Any]:
    """The diff for roles that work on given findings: those findings' files first, then what else fits."""
    wanted = {finding.file for finding in findings}
    chosen: list[ChangedFile] = []
    for file in sorted((f for f in call.state.files if not f.skipped), key=lambda f: (f.path not in wanted, f.size)):
        if not chosen or sum(other.size for other in [*chosen, file]) <= MAX_CONTEXT_LINES:
            chosen.append(file)
    return {"diffs": shown(call, chosen), "hidden": sum(not file.skipped for file in call.state.files) - len(chosen)}


def dossiers(call: Call) -> list[dict[str, Any]]:
    """The task's findings, each with its proof's source and output and what its duplicates add."""
    findings = [call.state.findings[name] for name in call.task.findings]
    return [
        {
            "finding": finding,
            "evidence": call.workspace.run.evidence(finding.proof.evidence) if finding.proof else None,
            "duplicates": [call.state.findings[name] for name in finding.duplicates],
        }
        for finding in findings
    ]


def findings_prompt(call: Call) -> Prompt:
    """For a prover or a judge, whose templates have the role's name."""
    cases = dossiers(call)
    others = [
        finding
        for finding in call.state.causes
        if finding.id not in call.task.findings and not finding.gone and finding.status != "refuted"
        if finding.claims or finding.dismissed or finding.priority != "INFO"
    ]
    others.sort(key=lambda finding: finding.file not in call.task.files)
    change = change_around(call, [case["finding"] for case in cases])
    sweeps = [sweep for sweep in call.state.sweeps if sweep.round == call.state.round]
    fixes_only = bool(sweeps) and all(hunts_only_fixes(call.state, sweep) for sweep in sweeps)
    fixes_only &= all(case["finding"].round == call.state.round for case in cases)  # none is an older one, reopened
    return prompt_from(call, call.task.role, cases=cases, others=others[:MAX_KNOWN], fixes_only=fixes_only, **change)
