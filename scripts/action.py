"""The steps of action.yml: `action.py cache|review|comment`. Standard library only; all input is in variables."""

import hashlib
import itertools
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUGBOT = [str(ROOT / "scripts" / "bugbot"), "-C", "."]
# A run is named after what --head says, so the name must stay the same from push to push.
HEAD = "refs/bugbot/ci"
# Not the exported trees, the agents' logs, receipts or dismissals.
CACHED = ("runs/*/state.json", "runs/*/objects", "runs/*/proofs", "suites")
MARK = "<!-- bugbot -->"
PAGE = 100
NO_REPORT = "## ⚠️ bugbot review: INCOMPLETE\n\nNothing was checked to the end. The job's log says why.\n"


class Failure(Exception):
    """One line with the cause and the mend."""


def event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def git(*args: str) -> str:
    done = subprocess.run(["git", *args], capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"git {args[0]} failed: {done.stderr}; run actions/checkout with `fetch-depth: 0` first")
    return done.stdout.strip()


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def set_outputs(**values: str) -> None:
    end = secrets.token_hex()
    append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items()))


def annotate(level: str, message: str) -> None:
    print(f"::{level}::bugbot: {' '.join(message.split()).replace('%', '%25')}")


def cache() -> int:
    """Whoever writes the state decides the verdict, so it is kept only for code from people with write access."""
    name, repository = os.environ["GITHUB_EVENT_NAME"], os.environ["GITHUB_REPOSITORY"]
    own = name == "pull_request" and (event()["pull_request"]["head"]["repo"] or {}).get("full_name") == repository
    if os.environ["INPUT_CACHE"] == "true" and (own or name == "push"):
        home = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"), "bugbot")
        scope = "\n".join(os.environ[f"GITHUB_{part}"] for part in ("REF", "WORKFLOW", "JOB"))
        prefix = f"bugbot-{hashlib.sha256(scope.encode()).hexdigest()[:16]}-"
        key = f"{prefix}{os.environ['GITHUB_RUN_ID']}-{os.environ['GITHUB_RUN_ATTEMPT']}"
        set_outputs(paths="\n".join(str(home / pattern) for pattern in CACHED), prefix=prefix, key=key)
    return 0


def base() -> str:
    """Never a base that would leave the event's change out, which would end as "nothing to review"."""
    happened = event()
    if request := happened.get("pull_request"):
        contains = ["git", "merge-base", "--is-ancestor", request["head"]["sha"], "HEAD"]
        if subprocess.run(contains, capture_output=True).returncode:
            raise Failure("the checkout lacks the pull request's commits; check them out with `fetch-depth: 0`")
    if wanted := os.environ["INPUT_BASE"]:
        return wanted
    if request:
        return f"origin/{request['base']['ref']}"
    if group := happened.get("merge_group"):
        return str(group["base_sha"])
    name, default = os.environ["GITHUB_EVENT_NAME"], happened.get("repository", {}).get("default_branch")
    if name == "push":
        return str(happened["before"]) if os.environ["GITHUB_REF"] == f"refs/heads/{default}" else f"origin/{default}"
    raise Failure(f"a {name} event does not say what changed; set the input `base`")


def provide_agent(agent: str) -> None:
    """Install the tested version of the CLI, unless the workflow brought its own."""
    if agent in ("claude", "codex") and not shutil.which(agent):
        # Away from the checkout, whose .npmrc must have no say.
        if subprocess.run([ROOT / "scripts" / "install-agent-clis"], cwd=ROOT).returncode:
            raise Failure(f"{agent} could not be installed; install it in an earlier step")
        os.environ["PATH"] += f"{os.pathsep}{ROOT / 'tests/agent-clis/node_modules/.bin'}"


def review() -> int:
    reports = Path(tempfile.mkdtemp(prefix="bugbot-", dir=os.environ["RUNNER_TEMP"]))
    # Written first, so that no failure leaves an earlier push's clean comment standing.
    (reports / "report.md").write_text(NO_REPORT, encoding="utf-8")
    set_outputs(reports=str(reports), verdict="INCOMPLETE")
    resume = secrets.token_hex()
    print(f"::stop-commands::{resume}", flush=True)  # findings are printed, and the runner obeys lines of the log
    try:
        return write_reports(reports)
    finally:
        print(f"\n::{resume}::", flush=True)
        append("GITHUB_STEP_SUMMARY", (reports / "report.md").read_text(encoding="utf-8"))


def write_reports(reports: Path) -> int:
    try:
        extra = shlex.split(os.environ["INPUT_ARGS"])
    except ValueError as error:
        raise Failure(f"the input `args` cannot be split into words: {error}") from None
    agent, result = os.environ["INPUT_AGENT"], reports / "report.json"
    options = [f"--base={base()}", f"--head={HEAD}", f"--agent={agent}", "--format=json", f"--output={result}"]
    provide_agent(agent)
    git("update-ref", HEAD, "HEAD")
    code = subprocess.run([*BUGBOT, "review", *options, *extra]).returncode
    if not result.exists():
        raise Failure(f"the review ended with no report (exit code {code}); the lines above say why")
    for form, suffix in (("markdown", "md"), ("sarif", "sarif"), ("html", "html")):
        command = [*BUGBOT, "status", f"--format={form}", f"--output={reports / f'report.{suffix}'}"]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != code:
            raise Failure(f"the {form} report could not be written; the lines above say why")
    complete = json.loads((reports / "report.sarif").read_bytes())["runs"][0]["invocations"][0]["executionSuccessful"]
    set_outputs(verdict=json.loads(result.read_bytes())["verdict"], complete=json.dumps(complete))
    return code


def api(method: str, path: str, body: object = None) -> Any:
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['INPUT_TOKEN']}")
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


def own_comment(thread: str) -> int | None:
    """Anyone can write the mark, so the author must be the token's: its user, or a bot if it has none."""
    try:
        author = ("login", api("GET", "/user")["login"])
    except urllib.error.HTTPError as error:
        if error.code != 403:
            raise
        author = ("type", "Bot")
    for page in itertools.count(1):
        comments = api("GET", f"{thread}?per_page={PAGE}&page={page}")
        for found in comments:
            if found["body"].startswith(MARK) and author in (found["user"] or {}).items():
                return int(found["id"])
        if len(comments) < PAGE:
            break
    return None


def comment() -> int:
    """The job's result is the review's, so a comment that cannot be written is a warning."""
    if not (request := event().get("pull_request")):
        return 0
    repository = os.environ["GITHUB_REPOSITORY"]
    run = f"{os.environ['GITHUB_SERVER_URL']}/{repository}/actions/runs/{os.environ['GITHUB_RUN_ID']}"
    report = Path(os.environ["REPORTS"], "report.md").read_text(encoding="utf-8")
    body = {"body": f"{MARK}\n{report}\nFor commit {request['head']['sha']}, from [this run]({run})."}
    thread = f"/repos/{repository}/issues/{request['number']}/comments"
    try:
        if known := own_comment(thread):
            api("PATCH", f"/repos/{repository}/issues/comments/{known}", body)
        else:
            api("POST", thread, body)
    except OSError as error:
        mend = "the token needs `pull-requests: write`, which forks do not get. The job's summary has the report"
        annotate("warning", f"the comment was not written ({error}); {mend}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit({"cache": cache, "review": review, "comment": comment}[sys.argv[1]]())
    except Failure as failure:
        annotate("error", str(failure))
        sys.exit(2)
