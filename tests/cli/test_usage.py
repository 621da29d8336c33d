"""Bad input, and the report as a terminal gets it."""

import os
import pty
import subprocess

import pytest
from support.cast import EMPTY_MEAN, Cast, review
from support.repos import BUGBOT, Repo


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["review", "--base", "mian"], "did you mean main"),
        (["review", "--head", "--output=x"], "unknown ref"),
        (["review", "--angle", "other-calers"], "did you mean other-callers"),
        (["review", "main"], "use --base"),
        (["review", "../.."], "outside the repository"),
        (["review", "--staged", "--head", "HEAD"], "only one"),
        (["review", "--agent", "command"], "--agent-command"),
        (["review", "--jobs", "0"], "jobs"),
        (["review", "--max-minutes", "nan"], "minutes"),
        (["review", "--output", "missing/report.json"], "no folder"),
        (["review", "--fixx"], "--fix"),
        (["reveiw"], "did you mean review"),
        (["status"], "bugbot review"),
        (["show", "abc"], "bugbot review"),
        (["apply"], "bugbot review"),
        (["verify", "nope"], "unknown ref"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(harmless, args, says):
    result = harmless.bugbot(*args)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert says in result.err
    assert not (harmless.path / ".git/bugbot").exists()


def test_no_repository(tmp_path):
    result = subprocess.run([*BUGBOT, "review"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "-C DIR" in result.stderr, result.stderr.count("\n")) == (2, True, 1)


def test_a_broken_team_config_says_where_it_was_read(tmp_path):
    repo = Repo(tmp_path)
    repo.commit({".bugbot/config.yaml": "exclud: [a]\n"})
    result = repo.bugbot("review", "--agent", "none")
    assert (result.code, "did you mean exclude" in result.err, "last commit" in result.err) == (2, True, True)


def test_angles_complete_in_the_shell(harmless):
    env = os.environ | {
        "_BUGBOT_COMPLETE": "bash_complete",
        "COMP_WORDS": "bugbot review --angle other-",
        "COMP_CWORD": "3",
    }
    assert harmless.spawn(env=env).out == "plain,other-callers\n"


def test_doctor_names_what_is_in_the_way(harmless, user_config):
    user_config("agent: host")
    result = harmless.bugbot("doctor")
    assert (result.code, "Python" in result.out, "main (" in result.out) == (0, True, True)
    user_config("{agent: host, sandbox: {backend: none}}")
    assert harmless.bugbot("doctor").code == 3


def on_a_terminal(repo, *args, **env):
    leader, follower = pty.openpty()
    subprocess.run([*BUGBOT, *args], cwd=repo.path, stdout=follower, env=os.environ | env)
    os.close(follower)
    with os.fdopen(leader, "rb", 0) as terminal:
        return terminal.read(65536).decode()


def test_sixty_findings_fit_a_screen_and_model_text_stays_text(buggy):
    class Flood(Cast):
        def hunter(self, agent):
            if len(self.agents) == 1:
                title = "\x1b[2J\x1b]0;x\x07\u202e bug"
                agent.prove(agent.report(EMPTY_MEAN, title=title, detail=title, severity="S3")["id"], EMPTY_MEAN)
                claim = {"file": "calc.py", "line": 9, "detail": "long " * 500, "kind": "wrong", "angle": "x"}
                claim |= {"severity": "S2", "confidence": "C2"}
                agent.call("report", [claim | {"title": f"claim {n} " + "word " * 50} for n in range(59)])
            agent.finish_hunt()

    worst = review(buggy, Flood(), "--max-rounds", "1")["findings"][0]
    screen = buggy.bugbot("status").out
    assert len(screen.splitlines()) <= 32
    assert max(map(len, screen.splitlines())) <= 100
    assert all(text in screen for text in ("calc.py:5", EMPTY_MEAN.check, "passes", "ZeroDivisionError", "51 more"))
    everything = buggy.bugbot("status", "--all").out
    assert everything.count("calc.py:") == 60
    assert not set("\x1b\x07\u202e") & set(screen + everything + buggy.bugbot("show", worst["id"]).out)
    assert "\x1b[31m" in on_a_terminal(buggy, "status")
    assert "\x1b" not in on_a_terminal(buggy, "status", NO_COLOR="1")


def test_the_report_file_is_no_part_of_the_change(harmless):
    review(harmless, Cast())
    for _ in range(2):
        result = harmless.bugbot(
            "review", "--agent", "host", "--format", "json", "--output", str(harmless.path / "r.json")
        )
        assert (result.code, result.out.split()[0]) == (0, "ALL_CLEAN")
    assert '"verdict": "ALL_CLEAN"' in harmless.read("r.json")
