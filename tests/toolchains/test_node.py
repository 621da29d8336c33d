import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.toolchains.node import scripts

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

CJS = "exports.double = x => x {} 2\n"
ESM = "export const double = x => x {} 2\n"
TYPED = "export const double = (x: number): number => x {} 2\n"
REQUIRE = "const assert = require('node:assert')\nconst { double } = require('../lib/maths.js')\n"
IMPORT = "import assert from 'node:assert'\nimport { double } from '../lib/maths.js'\n"
CHECK = "assert.strictEqual(double(3), 6)"


def maths(repo, code=CJS, file="lib/maths.js", more=None, **package):
    base = {"package.json": json.dumps(package), file: code.format("*"), **(more or {})}
    return repo.change(base, {file: code.format("+")})


@pytest.mark.parametrize(
    ("code", "filename", "source"),
    [
        (CJS, "a.js", REQUIRE + CHECK),
        (CJS, "a.js", REQUIRE + f"require('node:test').test('it', () => {CHECK})"),
        (CJS, "a.js", REQUIRE + f"describe('maths', () => it('doubles', () => {CHECK}))"),
        (ESM, "a.js", IMPORT + CHECK),
        (ESM, "a.mjs", IMPORT + f"import test from 'node:test'\ntest('it', () => {CHECK})"),
    ],
)
def test_each_style_of_proof(repo, code, filename, source):
    head = maths(repo, code, type="module" if code == ESM else "commonjs").assert_regression(source, filename)
    assert "5 !== 6" in head.summary
    assert head.loaded >= {"lib/maths.js"}
    assert "node:internal" not in head.output


@pytest.mark.parametrize(
    "source",
    [
        "const x = (",
        "require('node:test').test('it', () => {",
        "require('node:test').test.skip('it', () => { throw 1 })",
        IMPORT + CHECK,
    ],
)
def test_a_proof_that_does_not_run_is_an_error(repo, source):
    assert [run.status for run in maths(repo, type="commonjs").prove(source, "a.js")] == ["error", "error"]


def test_a_syntax_error_in_the_code_fails_the_proof(repo):
    repo.change({"lib/maths.js": CJS.format("*")}, {"lib/maths.js": "exports.double = ("})
    head = repo.assert_regression(REQUIRE + f"test('it', () => {CHECK})", "a.js")
    assert head.summary.startswith("SyntaxError")


WORKSPACE = {
    "packages/maths/package.json": '{"name": "@shop/maths", "version": "1.0.0"}',
    "packages/till/package.json": json.dumps(
        {"name": "till", "dependencies": {"@shop/maths": "*"}, "scripts": {"test": "node --test"}}
    ),
    "packages/till/test/till.test.js": "require('node:test')('sum', () => {"
    "require('assert').equal(require('@shop/maths').double(3), 6)})",
}
THROUGH_WORKSPACE = "require('assert').equal(require('@shop/maths').double(3), 6)"


def test_describe_names_the_folder_of_each_changed_package(repo):
    repo.change(WORKSPACE, {"packages/maths/index.js": "", "packages/till/a/deep.js": ""})
    described = repo.bench().describe(repo.head, repo.changed)
    for file in repo.changed:
        assert repo.bench().place_proof(repo.head, "a.js", file).removesuffix("a.test.js") in described


def check_workspace(repo):
    repo.assert_regression(THROUGH_WORKSPACE, "a.js", near="packages/till/index.js")
    assert [failure.id for failure in repo.suites().new_failures] == ["packages/till/test/till.test.js::sum"]


@pytest.mark.parametrize("linked", [False, True])
def test_npm_workspace(repo_in_each_sandbox, linked):
    repo = maths(repo_in_each_sandbox, CJS, "packages/maths/index.js", WORKSPACE, workspaces=["packages/*"])
    repo.run("npm", "install", "--offline", "--no-audit")
    if linked:
        repo.git("worktree", "add", "-q", "../linked")
        repo.path = repo.folder / "linked"
    check_workspace(repo)


@pytest.mark.heavy
def test_pnpm_workspace(repo_in_each_sandbox, node_tools):
    files = {name: text.replace('"*"', '"workspace:*"') for name, text in WORKSPACE.items()}
    files["pnpm-workspace.yaml"] = "packages: ['packages/*']\n"
    repo = maths(repo_in_each_sandbox, CJS, "packages/maths/index.js", files)
    repo.run(node_tools / ".bin/pnpm", "install", "--offline")
    check_workspace(repo)


def suite_files(header, suffix):
    return {
        f"test/a.test.{suffix}": header
        + f"describe('maths', () => {{ it('doubles', () => {{ {CHECK} }}); it('idles', () => {{}}) }})\n"
        + "it.skip('waits', () => {})",
        f"test/broken.test.{suffix}": "throw new Error('always')",
        f"test/c.test.{suffix}": header + "it('rests', () => {})",
    }


def check_runner(repo, header, suffix):
    report = repo.suites()
    assert [failure.id for failure in report.new_failures] == [f"test/a.test.{suffix}::maths > doubles"], report
    assert (report.passed, report.failed, report.skipped, report.problems) == (2, 2, 1, [])
    head = repo.assert_regression(header + f"it('doubles', () => {{ {CHECK} }})", f"a.{suffix}")
    assert head.loaded is None or repo.changed[0] in head.loaded
    assert "always" not in head.output
    repo.assert_regression(header + CHECK, f"script.{suffix}")
    assert repo.prove(header + "it('doubles', () => {", f"a.{suffix}")[1].status == "error"
    assert repo.prove(header + "it.skip('doubles', () => {})", f"a.{suffix}")[1].status == "error"
    return head


def test_node_test_runner(repo):
    header = REQUIRE + "const { describe, it } = require('node:test')\n"
    maths(repo, more=suite_files(header, "js"), scripts={"test": "node --test --test-reporter spec test/*.js"})
    check_runner(repo, header, "js")


@pytest.mark.heavy
@pytest.mark.parametrize("script", ["jest --coverage", "eslint . && npm run unit", "mocha"])
def test_jest_and_mocha(node_repo, script):
    more = suite_files(REQUIRE, "js") | {".mocharc.json": '{"spec": "test/*.js", "bail": true}'}
    maths(node_repo, more=more, scripts={"test": script, "unit": "mocha -R dot 'test/**/*.js'"})
    assert "lib/maths.js" in check_runner(node_repo, REQUIRE, "js").loaded


@pytest.mark.heavy
def test_vitest_with_typescript(node_repo, repo_in_each_sandbox):
    header = IMPORT + "import { describe, it } from 'vitest'\n"
    more = suite_files(header, "ts") | {"vitest.config.ts": "export default {test: {include: ['test/*.test.ts']}}"}
    maths(node_repo, TYPED, "lib/maths.ts", more, type="module", scripts={"test": "vitest"})
    assert "lib/maths.ts" in check_runner(node_repo, header, "ts").loaded


@pytest.mark.heavy
def test_node_test_runner_with_typescript(node_repo):
    header = IMPORT + "import { describe, it } from 'node:test'\n"
    maths(node_repo, TYPED, "lib/maths.ts", suite_files(header, "ts"), type="module")
    check_runner(node_repo, header, "ts")


def test_an_unknown_runner_is_compared_by_exit_code(repo):
    report = maths(repo, more={"test/test.js": REQUIRE + CHECK}, scripts={"test": "node test/test.js"}).suites()
    assert [failure.file for failure in report.new_failures] == ["package.json"]


@pytest.mark.parametrize("script", ["node --test", "node test/test.js"])
def test_replacing_the_test_script_is_a_problem(repo, script):
    maths(repo, more={"test/test.js": REQUIRE}, scripts={"test": script})
    repo.change({}, {"package.json": '{"scripts": {"test": "true"}}'})
    assert "another command" in repo.suites().problems[0]


def test_a_runner_that_is_not_installed_is_a_problem(repo):
    report = maths(repo, more=suite_files(REQUIRE, "js"), scripts={"test": "jest"}).suites()
    assert "jest" in report.problems[0] and "Install" in report.problems[0]
    assert not report.new_failures


def test_scripts_are_followed_to_their_runners():
    table = {"pretest": "tsc", "test": "npm run lint && yarn unit -- --bail", "lint": "eslint ."}
    table["unit"] = "cross-env TZ=UTC nyc mocha -r ./setup.js --reporter=dot 'a b/*.js' --timeout 9"
    (command,) = scripts.test_commands(table)
    assert (command.program, command.build) == (["TZ=UTC", "mocha"], ["tsc"])
    assert command.options(lambda word: True)[:2] == ["-r", "./setup.js"]
    assert command.options(lambda word: False) == ["-r", "./setup.js", "--timeout", "9"]


WORDS = ["npm run a", "npm test", "jest", "node", "--test", "mocha", "&&", ";", "'", '"', "\\", "-R", "A=1", "x"]


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["test", "pretest", "a"]), st.lists(st.sampled_from(WORDS)).map(" ".join)))
def test_any_script_gives_commands_without_operators(table):
    for command in scripts.test_commands(table):
        assert command.program
        assert not {"&&", ";"} & {*command.program, *command.arguments}
