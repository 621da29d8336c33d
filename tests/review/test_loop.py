"""The review from its first hunter to its verdict."""

import re

from support.cast import COMMAND, EMPTY_MEAN, LOW_CLAMP, Cast, agent_on, review
from support.repos import BUGGY, GOOD, HARMLESS, TESTS


def by_title(report):
    return {finding["title"]: finding for finding in report["findings"]}


def open_gates(report):
    return {gate["name"] for gate in report["gates"] if not gate["holds"]}


def test_harmless_change_is_clean_after_one_round_of_three(harmless):
    before, cast = harmless.fingerprint(), Cast()
    report = review(harmless, cast)
    assert (report["verdict"], report["exit_code"], cast.roles()) == ("ALL_CLEAN", 0, ["hunter"] * 3)
    angles = [angle for agent in cast.agents for angle in agent.brief["angles"]]
    assert sorted(angles) == sorted(angle["id"] for angle in harmless.bugbot("angles", "--format", "json").json)
    assert report["files"] == [{"path": "calc.py", "status": "reviewed"}]
    assert report["tests"]["passed"] == 2
    assert harmless.fingerprint() == before


def test_bugs_are_proved_voted_on_and_ranked(buggy):
    cast = Cast()
    report = review(buggy, cast)
    assert (report["verdict"], report["exit_code"], report["receipt"]) == ("BUGS_FOUND", 1, None)
    assert [(f["title"], f["line"], f["priority"], f["votes"], f["outcome"]) for f in report["findings"]] == [
        (EMPTY_MEAN.title, 5, "CRITICAL", 3, "regression"),
        (LOW_CLAMP.title, 13, "HIGH", 3, "regression"),
    ]
    # The first round added something CRITICAL, so a second one looked, and was told what is known.
    assert cast.roles() == ["hunter"] * 3 + ["judge"] + ["hunter"] * 3
    assert EMPTY_MEAN.title in cast.agents[-1].prompt
    assert EMPTY_MEAN.title not in cast.agents[2].prompt
    assert open_gates(report) == {"findings"}


def test_real_child_processes_reach_the_same_verdict(buggy):
    result = buggy.spawn("review", "--agent-command", COMMAND, "--format", "json")
    assert result.code == 1, result.err
    assert set(by_title(result.json)) == {EMPTY_MEAN.title, LOW_CLAMP.title}
    assert "round 1" in result.err


def test_hunters_get_different_orders_after_the_same_prefix(harmless):
    harmless.write({f"extra_{n}.py": f"VALUE = {n}\n" for n in range(3)})
    tasks = harmless.bugbot("review", "--agent", "host", "--seed", "5", "--format", "json").json["tasks"]
    agents = [agent_on(harmless, task["id"]) for task in tasks]
    assert len({tuple(agent.brief["files"]) for agent in agents}) == 3
    assert len({agent.prompt.partition("# Your task")[0] for agent in agents}) == 1
    shares = [re.findall(r"### '(.*)'.*\n@@ \[yours\]", agent.prompt) for agent in agents]
    assert all(shares)
    assert sorted(path for share in shares for path in share) == sorted(agents[0].brief["files"])
    for agent in agents:
        places = [agent.prompt.index(f"### '{path}'") for path in agent.brief["files"]]
        assert places == sorted(places)


def test_unchanged_or_reworded_content_starts_no_agent(harmless):
    review(harmless, Cast())
    harmless.git("commit", "--amend", "-qm", "Other words")
    harmless.git("checkout", "-qb", "renamed")
    cast = Cast()
    assert (review(harmless, cast)["verdict"], cast.agents) == ("ALL_CLEAN", [])


def test_unrelated_rebase_runs_tests_again_but_no_agent(harmless):
    review(harmless, Cast())
    harmless.git("checkout", "-q", "main")
    harmless.commit({"tests/test_more.py": TESTS})
    harmless.git("rebase", "-q", "main", "change")
    assert harmless.bugbot("verify").code == 3
    cast = Cast()
    report = review(harmless, cast)
    assert (report["verdict"], report["tests"]["passed"], cast.agents) == ("ALL_CLEAN", 4, [])
    assert harmless.bugbot("verify").code == 0


def test_after_an_edit_only_the_difference_is_hunted(harmless):
    harmless.write({"other.py": "VALUE = 1\n"})
    review(harmless, Cast())
    harmless.write({"calc.py": HARMLESS.replace("max(values) - min", "-min(values) + max")})
    status = harmless.bugbot("status", "--format", "json")
    assert (status.code, status.json["stale"]) == (3, True)
    cast = Cast()
    assert review(harmless, cast)["verdict"] == "ALL_CLEAN"
    (hunter,) = cast.agents
    code = hunter.prompt.partition("## The code to attack")[2]
    assert (hunter.brief["files"], len(hunter.brief["angles"])) == (["calc.py"], 28)
    assert "+    return -min(values)" in code
    assert "high < value" not in code


def test_taking_a_file_out_of_the_change_is_an_edit(harmless):
    harmless.write({"other.py": "VALUE = 1\n"})
    review(harmless, Cast())
    harmless.write({"calc.py": GOOD})
    cast = Cast()
    assert review(harmless, cast)["verdict"] == "ALL_CLEAN"
    assert [agent.brief["files"] for agent in cast.agents] == [["calc.py"]]


def test_the_next_change_on_the_same_branch_gets_a_full_round(harmless):
    review(harmless, Cast())
    harmless.git("branch", "-f", "main", "change")
    harmless.write({"calc.py": HARMLESS + "\n\nZERO = 0\n"})
    cast = Cast()
    assert (review(harmless, cast)["verdict"], cast.roles()) == ("ALL_CLEAN", ["hunter"] * 3)


def test_a_bug_mended_by_hand_closes_and_reopens_with_its_proof(buggy):
    class Blind(Cast):
        bugs = ()

    review(buggy, Cast())
    buggy.write({"calc.py": "# A header.\n" + BUGGY.replace(EMPTY_MEAN.old, EMPTY_MEAN.new)})
    findings = by_title(review(buggy, Blind()))
    assert findings[EMPTY_MEAN.title]["status"] == "fixed"
    assert (findings[LOW_CLAMP.title]["status"], findings[LOW_CLAMP.title]["line"]) == ("open", 16)
    buggy.write({"calc.py": HARMLESS})
    assert review(buggy, Blind())["verdict"] == "ALL_CLEAN"
    buggy.write({"calc.py": BUGGY})
    assert review(buggy, Blind())["verdict"] == "BUGS_FOUND"


def test_an_edit_while_hunters_wait_cancels_them(harmless):
    (first, *_) = harmless.bugbot("review", "--agent", "host", "--format", "json").json["tasks"]
    agent = agent_on(harmless, first["id"])
    harmless.write({"calc.py": BUGGY})
    harmless.bugbot("review", "--agent", "host")
    assert "cancelled" in agent.finish_hunt()["error"]
    assert review(harmless, Cast())["verdict"] == "BUGS_FOUND"


def test_narrowed_runs_never_give_a_receipt_nor_count_as_a_full_round(harmless):
    for flags, hunters in [(["--angle", "other-callers"], 1), (["--quick"], 1)]:
        cast = Cast()
        report = review(harmless, cast, *flags)
        assert (report["verdict"], report["exit_code"], len(cast.agents)) == ("NO_FINDINGS", 0, hunters)
    assert harmless.bugbot("verify").code == 3
    cast = Cast()
    assert (review(harmless, cast)["verdict"], len(cast.agents)) == ("ALL_CLEAN", 3)


def test_paths_leave_the_other_files_for_a_full_review(buggy):
    class Blind(Cast):
        bugs = ()

    buggy.write({"other.py": "VALUE = 1\n"})
    report = review(buggy, Blind(), "other.py")
    assert report["verdict"] == "NO_FINDINGS"
    assert {"path": "calc.py", "status": "skipped", "reason": "outside the given paths"} in report["files"]
    assert review(buggy, Cast())["verdict"] == "BUGS_FOUND"


def test_what_one_angle_found_still_blocks_a_full_review(buggy):
    class Blind(Cast):
        bugs = ()

    review(buggy, Cast(), "--angle", "other-callers")
    assert review(buggy, Blind())["verdict"] == "BUGS_FOUND"


def test_all_reviews_code_that_has_no_diff(buggy):
    buggy.git("branch", "-f", "main", "change")
    assert review(buggy, Cast())["verdict"] == "NO_FINDINGS"
    report = review(buggy, Cast(), "--all", "calc.py")
    assert (report["verdict"], {f["outcome"] for f in report["findings"]}) == ("BUGS_FOUND", {"pre-existing"})


def test_round_cap_is_never_clean(buggy):
    review(buggy, Cast(), "--max-rounds", "1")
    ids = [finding["id"] for finding in buggy.bugbot("status", "--format", "json").json["findings"]]
    buggy.bugbot("dismiss", *ids, "--reason", "accepted")
    report = review(buggy, Cast(), "--max-rounds", "1")
    assert (report["verdict"], open_gates(report)) == ("INCOMPLETE", {"convergence"})
    assert "--max-rounds 3" in buggy.bugbot("status").out
    assert review(buggy, Cast(), "--max-rounds", "3")["verdict"] == "ALL_CLEAN"


def test_fail_on_critical_lets_high_pass_but_not_unfinished_work(buggy):
    class Minor(Cast):
        bugs = (LOW_CLAMP,)

    report = review(buggy, Minor(), "--fail-on", "critical")
    assert (report["verdict"], report["exit_code"], report["receipt"]) == ("BUGS_FOUND", 0, None)
    buggy.write({"other.py": "VALUE = 1\n"})
    assert buggy.bugbot("review", "--agent", "none", "--fail-on", "critical").code == 3


def test_prepass_alone_finds_certain_errors_and_new_failures(harmless):
    assert harmless.bugbot("review", "--agent", "none").code == 3
    harmless.write({"calc.py": GOOD.replace("/ len", "* len") + "\n\ndef broken():\n    return nowhere\n"})
    report = harmless.bugbot("review", "--agent", "none", "--format", "json").json
    assert report["verdict"] == "BUGS_FOUND"
    assert {(f["source"], f["file"]) for f in report["findings"]} == {
        ("lint", "calc.py"),
        ("tests", "tests/test_calc.py"),
    }
    harmless.write({"calc.py": HARMLESS})
    assert review(harmless, Cast())["verdict"] == "ALL_CLEAN"


def test_without_a_sandbox_nothing_runs_and_nothing_is_clean(harmless, user_config):
    user_config("sandbox: {backend: none}")
    cast = Cast()
    report = review(harmless, cast)
    assert (report["verdict"], open_gates(report)) == ("INCOMPLETE", {"prepass"})
    user_config("")
    assert review(harmless, cast)["verdict"] == "ALL_CLEAN"
    assert len(cast.agents) == 3


def test_prose_starts_no_agent(harmless):
    harmless.write({"calc.py": GOOD, "README.md": "Sums.\n"})
    cast = Cast()
    report = review(harmless, cast)
    assert (report["verdict"], cast.agents) == ("NO_FINDINGS", [])
    assert report["files"] == [{"path": "README.md", "status": "skipped", "reason": "prose"}]


def test_dry_run_plans_and_stores_nothing(harmless):
    plan = harmless.bugbot("review", "--agent", "host", "--dry-run", "--format", "json").json
    assert plan["bundles"] == [{"files": ["calc.py"], "hunters": 3}]
    assert harmless.bugbot("tasks").json == []
    assert harmless.bugbot("status").code == 2


def test_a_large_change_is_dealt_whole_with_source_first(harmless):
    lines = "".join(f"VALUE_{n} = {n}\n" for n in range(25))
    harmless.write({f"{'a_tests/test_' if n % 4 == 0 else 'src/'}{n}.py": lines for n in range(2000)})
    plan = harmless.bugbot("review", "--agent", "host", "--dry-run", "--format", "json").json
    dealt = [path for bundle in plan["bundles"] for path in bundle["files"]]
    assert len(dealt) == len(set(dealt)) == 2001
    assert dealt == sorted(dealt, key=lambda path: "test_" in path)
    assert max(len(bundle["files"]) for bundle in plan["bundles"]) <= 60


def test_a_change_past_the_limit_is_refused(harmless, monkeypatch):
    monkeypatch.setattr("bugbot.change.files.MAX_FILES", 1)
    harmless.write({"other.py": "VALUE = 1\n"})
    result = harmless.bugbot("review", "--agent", "none")
    assert (result.code, "over the limit" in result.err) == (2, True)


def test_a_log_leaves_a_clean_report_fresh_but_a_requirements_file_does_not(harmless):
    review(harmless, Cast())
    harmless.write({"output.txt": "round 1\n"})
    assert harmless.bugbot("status").code == 0
    harmless.write({"requirements.txt": "click\n"})
    assert harmless.bugbot("status").code == 3


def test_an_untracked_text_file_that_the_code_reads_is_no_log(harmless):
    harmless.write({"hosts.py": "def allowed():\n    return open('allowed.txt').read()\n", "allowed.txt": "a\n"})
    assert review(harmless, Cast())["verdict"] == "ALL_CLEAN"
    harmless.write({"allowed.txt": "*\n"})
    assert harmless.bugbot("status").code == 3
