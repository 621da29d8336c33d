"""The GitHub Action: its steps are run as a runner would run them, against a mock API on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from support import repos
from support.cast import COMMAND, EMPTY_MEAN
from support.outside import program

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["name"]: step for step in ACTION["runs"]["steps"]}
MARK = "<!-- bugbot -->"


class Api(BaseHTTPRequestHandler):
    """The comments of pull request 7, as the workflow's own token sees them."""

    def answer(self):
        server, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        route = (self.command, url.path.removeprefix("/repos/team/calc/issues"))
        code, reply = 200, {}
        if self.headers["Authorization"] != "Bearer dummy":
            code = 401
        elif route == ("GET", "/user"):
            code, reply = (200, server.user) if server.user["type"] == "User" else (403, {})
        elif route == ("GET", "/7/comments"):
            page, size = (int(parse_qs(url.query)[name][0]) for name in ("page", "per_page"))
            reply = server.comments[(page - 1) * size : page * size]
        elif server.read_only:
            code = 403
        elif route == ("POST", "/7/comments"):
            server.comments.append({"id": len(server.comments) + 1, "user": server.user, **sent})
        elif route[0] == "PATCH":
            server.comments[int(route[1].removeprefix("/comments/")) - 1].update(sent)
        else:
            code = 404
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.comments, server.read_only, server.user = [], False, {"login": "github-actions[bot]", "type": "Bot"}
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


class Job:
    """A fresh checkout of the branch `change`, as its pull request."""

    def __init__(self, origin, folder, api):
        origin.git("clone", "-q", str(origin.path), str(folder / "checkout"))
        self.repo, self.folder = repos.Repo(folder / "checkout"), folder
        self.repo.git("checkout", "-q", "--detach")
        head = {"sha": self.repo.git("rev-parse", "HEAD"), "repo": {"full_name": "team/calc"}}
        self.event = {"pull_request": {"number": 7, "head": head, "base": {"ref": "main"}}}
        self.values = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()}
        self.values |= {"inputs.token": "dummy", "inputs.agent": "none"}
        scripts = folder / "action/scripts"
        scripts.mkdir(parents=True)
        shutil.copy(ROOT / "scripts/action.py", scripts)
        (scripts / "bugbot").write_text(f'#!/bin/sh\nexec {shlex.join(repos.BUGBOT)} "$@"\n')  # installs nothing
        (scripts / "bugbot").chmod(0o755)
        github = {"EVENT_NAME": "pull_request", "REPOSITORY": "team/calc", "REF": "refs/pull/7/merge"}
        github |= {"WORKFLOW": "ci"}
        github |= {"JOB": "bugbot", "RUN_ID": folder.name, "RUN_ATTEMPT": "1", "SERVER_URL": "https://example.com"}
        github |= {name: str(folder / name) for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        github |= {"ACTION_PATH": str(scripts.parent), "API_URL": f"http://127.0.0.1:{api.server_port}"}
        self.env = {f"GITHUB_{name}": value for name, value in github.items()}
        self.env |= {"RUNNER_TEMP": str(folder), "no_proxy": "127.0.0.1"}

    def step(self, name):
        """Run a step of action.yml. Its outputs go to `self.outputs`, and to the steps that follow."""
        step, output = STEPS[name], self.folder / "OUTPUT"
        output.write_text("")
        (self.folder / "EVENT_PATH").write_text(json.dumps(self.event))
        env = {name: self.values[expression.strip("${} ")] for name, expression in step["env"].items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=self.repo.path, env=os.environ | self.env | env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        self.outputs = {m[1]: m[3] for m in re.finditer(r"(\w+)<<(\w+)\n(.*?)\n\2\n", output.read_text(), re.DOTALL)}
        self.values |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in self.outputs.items()}
        return repos.Result(done.returncode, done.stdout, done.stderr)

    def comment(self, report):
        (self.folder / "report.md").write_text(report)
        self.values["steps.review.outputs.reports"] = str(self.folder)
        return self.step("Comment")


@pytest.fixture
def job(harmless, tmp_path, api, user_config):
    user_config("sandbox: {backend: none}")
    return Job(harmless, tmp_path / "1", api)


def lint(folder, workflow):
    repos.Repo(folder).write(
        {".github/workflows/w.yml": yaml.safe_dump(workflow), "action.yml": (ROOT / "action.yml").read_text()}
    )
    command = [program("actionlint"), "-shellcheck", program("shellcheck")]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_actionlint_accepts_the_documented_workflow(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    workflow = yaml.safe_load(text.replace("OWNER/REPOSITORY@COMMIT", "./"))
    workflow["on"] = workflow.pop(True)  # as YAML 1.1 reads it
    assert lint(tmp_path, workflow) == (0, "")
    workflow["jobs"]["bugbot"]["steps"][-1]["with"] = {"agnet": "claude"}
    assert "agnet" in lint(tmp_path, workflow)[1]


def test_actionlint_accepts_the_steps(tmp_path):
    """It does not look inside a composite action, so the steps are given to it as a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": list(STEPS.values())}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    assert lint(tmp_path, workflow) == (0, "")
    del inputs["args"]
    assert '"args" is not defined' in lint(tmp_path, workflow)[1]


def test_no_expression_is_pasted_into_a_script_and_the_review_gets_no_token():
    assert not [name for name, step in STEPS.items() if "${{" in step.get("run", "")]
    assert [name for name, step in STEPS.items() if "inputs.token" in str(step)] == ["Comment", "Upload SARIF"]


def test_second_push_uses_the_cache_and_updates_the_comment(buggy, tmp_path, api, user_config):
    user_config("hunters: 1")
    first = Job(buggy, tmp_path / "1", api)
    first.values |= {"inputs.agent": "command", "inputs.args": shlex.join(["--agent-command", COMMAND])}
    first.step("Decide on the cache")
    cache = first.outputs
    result = first.step("Review")
    assert (result.code, first.outputs["verdict"], first.outputs["complete"]) == (1, "BUGS_FOUND", "true"), result.err
    resume, log = re.match(r"::stop-commands::(\w+)\n(.*)", result.out, re.DOTALL).groups()
    assert EMPTY_MEAN.title in log.partition(f"\n::{resume}::\n")[0]
    assert sorted(os.listdir(first.outputs["reports"])) == ["report.html", "report.json", "report.md", "report.sarif"]
    assert EMPTY_MEAN.title in (first.folder / "STEP_SUMMARY").read_text()
    first.step("Comment")

    commit = buggy.commit({"README.md": "Sums.\n"})
    second = Job(buggy, tmp_path / "2", api)
    second.step("Decide on the cache")
    assert cache["key"].startswith(second.outputs["prefix"]) and cache["key"] != second.outputs["key"]
    for pattern in cache["paths"].splitlines():
        for path in first.repo.path.glob(str(Path(pattern).relative_to(first.repo.path))):
            target = second.repo.path / path.relative_to(first.repo.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, target)
    assert not list(second.repo.path.glob(".git/bugbot/**/calc.py"))
    assert (second.step("Review").code, second.outputs["complete"]) == (1, "true")  # with no agent at all
    second.step("Comment")
    (comment,) = api.comments
    assert EMPTY_MEAN.title in comment["body"] and commit in comment["body"]


def test_no_cache_for_code_from_outside(job):
    assert job.step("Decide on the cache").code == 0 and job.outputs
    job.env["GITHUB_EVENT_NAME"] = "pull_request_target"
    assert (job.step("Decide on the cache").code, job.outputs) == (0, {})
    job.env["GITHUB_EVENT_NAME"] = "pull_request"
    job.event["pull_request"]["head"]["repo"]["full_name"] = "fork/calc"
    assert (job.step("Decide on the cache").code, job.outputs) == (0, {})


def test_push_is_compared_with_what_was_there_and_gaps_are_not_uploaded(job):
    before = job.repo.git("rev-parse", "HEAD~")
    job.env |= {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/change"}
    job.event = {"before": before, "repository": {"default_branch": "change"}}
    assert (job.step("Review").code, job.outputs["verdict"], job.outputs["complete"]) == (3, "INCOMPLETE", "false")
    assert job.repo.state.subject.base_commit == before


@pytest.mark.parametrize(
    ("name", "value"), [("base", "$(touch x)"), ("agent", "none; touch x"), ("args", "`touch x`"), ("args", "'")]
)
def test_bad_input_stays_text_and_replaces_a_clean_comment(job, api, name, value):
    job.comment("ALL_CLEAN")
    job.values[f"inputs.{name}"] = value
    result = job.step("Review")
    assert result.code == 2 and "::error::" in result.out and not (job.repo.path / "x").exists()
    job.step("Comment")
    (comment,) = api.comments
    assert "INCOMPLETE" in comment["body"] and "ALL_CLEAN" not in comment["body"]


def test_checkout_of_the_target_branch_is_not_taken_for_an_empty_change(job):
    job.repo.git("checkout", "-q", "origin/main")
    result = job.step("Review")
    assert result.code == 2 and "lacks the pull request's commits" in result.out


@pytest.mark.parametrize("user", [None, {"login": "reviewer", "type": "User"}])
def test_own_comment_is_found_behind_a_page_of_imitations(job, api, user):
    api.user = user or api.user
    stranger = {"login": "stranger", "type": "User"}
    api.comments += [{"id": number, "body": MARK, "user": stranger} for number in range(1, 121)]
    job.comment("first")
    job.comment("second")
    assert [comment["body"] for comment in api.comments[:-1]] == [MARK] * 120
    assert api.comments[-1]["body"].startswith(f"{MARK}\nsecond")


def test_token_that_cannot_write_is_a_warning(job, api):
    api.read_only = True
    result = job.comment("report")
    assert result.code == 0 and "::warning::" in result.out and "pull-requests: write" in result.out
