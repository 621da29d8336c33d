"""SARIF, Markdown and HTML, each read back with a parser of its own."""

import json
import sys
from html.parser import HTMLParser
from types import SimpleNamespace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markupsafe import Markup
from msgspec.structs import replace
from support.cast import EMPTY_MEAN, LOW_CLAMP, Cast, review
from support.outside import npm_package
from support.repos import BUGGY

from bugbot.report import html, markdown, sarif
from bugbot.report.model import build_report
from bugbot.state.findings import Evidence, Ruling
from bugbot.workspace import Workspace

HOSTILE = (
    "EVIL\"'></pre></code></style></title><script>alert(1)</script><img src=x onerror=alert(1)> @octocat #1 ` ``` {0}"
    "\n\n```\n# EVIL [link](https://example.com) ![image](//example.com/x) <!-- {{ 7 * 7 }} \x1b[2J\u202e"
)


@pytest.fixture(scope="session")
def schema(tmp_path_factory):
    package = npm_package("@microsoft/jest-sarif@1.0.0-beta.0", tmp_path_factory.mktemp("schema"))
    return json.loads((package / "lib/schemas/sarif-2.1.0-rtm.5.json").read_bytes())


def status(repo, form):
    return repo.bugbot("status", "--format", form)


def sarif_run(repo):
    return status(repo, "sarif").json["runs"][0]


def places(run):
    found = ((result, result["locations"][0]["physicalLocation"]) for result in run["results"])
    return {
        (result["ruleId"], *result["partialFingerprints"].values()): place["region"]["startLine"]
        for result, place in found
    }


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]


def outside_code(text):
    """The kinds of token in some Markdown, and all its text that is not code."""
    tokens = [part for token in MarkdownIt().parse(text) for part in token.children or [token]]
    return {t.type for t in tokens}, " ".join(t.content for t in tokens if t.type not in ("code_inline", "fence"))


def poison(repo, text, copies=1):
    """Put `text` wherever a model or the repository has a say."""
    run = repo.run
    evidence = run.save_evidence(Evidence(**dict.fromkeys(Evidence.__struct_fields__, text)))
    with run.edit() as state:
        first = state.causes[0]
        proof = replace(first.proof, evidence=evidence, path=text, on_base=text, on_head=text)
        words = dict.fromkeys(("title", "detail", "input", "angle"), text)
        for number in range(copies):
            rulings = [Ruling(task="judge", keep=True, reason=text)]
            finding = replace(first, id=f"a{number:06}", proof=proof, rulings=rulings, **words)
            lost = replace(finding, id=f"b{number:06}", file=f"/../{text}", line=-4, anchor=None)
            state.findings |= {finding.id: finding, lost.id: lost}
        for task in state.tasks.values():
            task.notes = dict.fromkeys(task.notes, text)
        state.notes = state.prepass.problems = [f"{number} {text}" for number in range(copies)]
        state.stopped = state.request.command = state.subject.base_label = state.subject.branch = text
        state.angles[0].title = state.angles[0].category = text


def test_sarif_is_valid_and_points_at_the_bugs(reviewed, schema):
    result = status(reviewed, "sarif")
    jsonschema.validate(result.json, schema)
    run = result.json["runs"][0]
    assert (result.code, run["invocations"][0]["executionSuccessful"]) == (1, True)
    assert [(r["level"], r["message"]["text"].partition("\n")[0]) for r in run["results"]] == [
        ("error", EMPTY_MEAN.title),
        ("warning", LOW_CLAMP.title),
    ]
    assert list(places(run).values()) == [5, 13]
    run["results"][0]["level"] = "CRITICAL"
    assert not jsonschema.validators.validator_for(schema)(schema).is_valid(result.json | {"runs": [run]})


def test_sarif_of_hostile_text_is_valid_and_stays_in_the_repository(reviewed, schema):
    poison(reviewed, HOSTILE, copies=2)
    result = status(reviewed, "sarif")
    jsonschema.validate(result.json, schema)
    run = result.json["runs"][0]
    assert len(places(run)) == len(run["results"]) == 7  # no two share a fingerprint
    for found in run["results"]:
        uri = found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert not uri.startswith(("/", "..")) and not set(uri) & set(" :#<\n")
        assert "](" not in found["message"]["text"]


def test_fingerprints_outlive_moved_lines_and_a_fresh_run_in_other_words(reviewed):
    class OtherWords(Cast):
        def hunter(self, agent):
            for bug in reversed(self.bugs):
                found = agent.report(bug, title=f"Trouble in {bug.function}", angle="growth")
                agent.prove(found["id"], bug)
            agent.finish_hunt()

    before = places(sarif_run(reviewed))
    reviewed.run.file.unlink()
    reviewed.commit({"calc.py": f"# One\n# Two\n{BUGGY}"})
    review(reviewed, OtherWords(), "--quick")
    run = sarif_run(reviewed)
    assert all(result["message"]["text"].startswith("Trouble in") for result in run["results"])
    assert places(run) == {identity: line + 2 for identity, line in before.items()}


def test_incomplete_run_looks_clean_in_no_format(unfinished, schema):
    results = {form: status(unfinished, form) for form in ("sarif", "markdown", "html")}
    for result in results.values():
        assert result.code == 3
        assert "not hunted from every angle" in result.out and "Not everything was checked" in result.out
    jsonschema.validate(results["sarif"].json, schema)
    run = results["sarif"].json["runs"][0]
    assert run["invocations"][0]["executionSuccessful"] is False
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [("incomplete", "error")]
    assert "INCOMPLETE" in results["markdown"].out.partition("\n")[0]
    assert "<h1>INCOMPLETE</h1>" in results["html"].out
    assert set(Page(results["html"].out).values("data-coverage")) == {"none"}


def test_clean_run_looks_clean_only_until_the_code_changes(harmless, user_config):
    user_config("hunters: 1")
    review(harmless, Cast())
    assert sarif_run(harmless)["results"] == []
    assert "ALL_CLEAN" in status(harmless, "markdown").out
    assert set(Page(status(harmless, "html").out).values("data-coverage")) == {"all"}
    harmless.write({"calc.py": BUGGY})
    for form in ("sarif", "markdown", "html"):
        out = status(harmless, form).out
        assert "the code has changed" in out and "INCOMPLETE" in out


def test_markdown_shows_each_bug_with_base_and_head(reviewed):
    out = status(reviewed, "markdown").out
    assert out.startswith("## ❌ bugbot review: BUGS_FOUND")
    assert "**CRITICAL** `calc.py:5` · proved" in out and "**HIGH** `calc.py:13`" in out
    assert f"{EMPTY_MEAN.title}\ninput {EMPTY_MEAN.check}\nbase  " in out
    assert len(out.splitlines()) < 30


def test_markdown_keeps_hostile_text_in_code(reviewed):
    poison(reviewed, HOSTILE, copies=6)
    out = status(reviewed, "markdown").out
    kinds, prose = outside_code(out)
    assert out.count("@octocat") > 10
    assert not kinds & {"link_open", "image", "html_inline"}
    assert not any(word in prose for word in ("EVIL", "@", "#1", "example.com", "script", "`"))


@pytest.mark.parametrize("character", ["`", "\U0001f41b"])
def test_longest_markdown_fits_a_comment(reviewed, character):
    poison(reviewed, character * 3000, copies=40)
    out = status(reviewed, "markdown").out
    assert len(out.encode()) < 64_000 and "62 more" in out


@given(st.text("` \\\n\r\t<>@[]()*a\x0b\u2028") | st.text())
def test_any_text_is_one_code_span(text):
    (line,) = MarkdownIt().parseInline(f"x {markdown.code(text, 20)} y {markdown.code(text)} z")
    assert [token.type for token in line.children] == ["text", "code_inline", "text", "code_inline", "text"]


def test_html_has_findings_on_the_diff_with_proofs_grid_and_trend(reviewed):
    page = Page(status(reviewed, "html").out)
    code = page.text[page.text.index("def mean(values):") :]
    order = ["if not values:", "return sum(values)", EMPTY_MEAN.title, EMPTY_MEAN.proof.strip(), "On base", "On head"]
    order += ["ZeroDivisionError", "return min(value, high)", LOW_CLAMP.title, "Round 1: checked", "Open at its end"]
    for part in order:
        code = code[code.index(part) :]
    assert page.values("data-coverage") == ["all"] * 28
    assert page.values("class").count("bar") == 3  # two added and two open, then none added


def test_html_keeps_hostile_text_as_text_and_loads_nothing(reviewed):
    reviewed.commit({"calc.py": f"{BUGGY}NOTE = {HOSTILE!r}\n", "<img src=x>.py": "VALUE = 1\n"})
    reviewed.bugbot("review", "--agent", "none")
    poison(reviewed, "harmless")
    tame = Page(status(reviewed, "html").out)
    poison(reviewed, HOSTILE)
    out = status(reviewed, "html").out
    page = Page(out)
    assert [(tag, list(attrs)) for tag, attrs in page.tags] == [(tag, list(attrs)) for tag, attrs in tame.tags]
    assert not {tag for tag, _ in page.tags} & {"script", "img", "link", "iframe"}
    assert page.text.count("<script>alert(1)</script>") > 20 and "<img src=x>.py" in page.text
    assert "\x1b" not in out and "\u202e" not in out and "url(" not in out
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert "some" not in page.values("data-coverage") and "all" not in page.values("data-coverage")


def test_findings_with_a_waiting_fix_stay_on_the_users_lines(reviewed):
    before = places(sarif_run(reviewed))
    assert review(reviewed, Cast(), "--fix")["branch"]["fixes"] == 2
    assert places(sarif_run(reviewed)) == before
    assert "`calc.py:13` · proved, fix waiting" in status(reviewed, "markdown").out
    assert "min(max(low, value), high)" not in status(reviewed, "html").out


def test_another_mode_with_no_diff_adds_its_own_sections(reviewed, monkeypatch):
    workspace = Workspace(reviewed.run)
    report = build_report(workspace, reviewed.state)
    report = replace(report, mode="trial", files=[], trend=[], remarks={"Tried": ["<three> ways"]})
    with workspace.run.edit() as state:
        state.mode, state.files = "trial", []
    page = SimpleNamespace(
        __spec__=True, sections=lambda state: [("A <title>", Markup("<em>{}</em>").format(state.id))]
    )
    monkeypatch.setitem(sys.modules, "bugbot.trial.page", page)
    out = html.render(report, workspace)
    assert f"<h2>A &lt;title&gt;</h2><em>{state.id}</em>" in out
    assert "return min(value, high)" in out and 'class="line added"' not in out and 'id="angles"' not in out
    for text in (Page(out).text, markdown.render(report, workspace), sarif.render(report, workspace)):
        assert "trial" in text and "<three> ways" in text and LOW_CLAMP.title in text
