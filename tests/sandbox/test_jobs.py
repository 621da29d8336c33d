"""What every back end does for a job, and the paths that it refuses."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bugbot.sandbox import SCRATCH, TREE, Job, RefusedJob, Result, SandboxError


def test_runs_in_the_snapshot_with_files_laid_over_it(site):
    site.write(site.tree / "sub/run", "old").chmod(0o755)
    files = {"sub/run": b"#!/bin/sh\ncat ../app.txt new/file; echo oops >&2; exit 7", "sub/new/file": b"+new "}
    assert site.sh("./run", files=files, cwd="sub") == Result(7, "snapshot+new oops\n")
    assert (site.tree / "sub/run").read_text() == "old"


def test_placeholders_and_odd_words_arrive_whole(site):
    odd = "$(echo no) 'é\" \\\n--x"
    script = 'test "$1" = "$PWD" && test "$OUT" = "$HOME/out" && printf %s "$2$ODD" > "$OUT"'
    result = site.sh(script, TREE, odd, env={"OUT": f"{SCRATCH}/out", "ODD": odd}, collect=["out", "absent"])
    assert result.collected == {"out": (odd * 2).encode()}


def test_where_the_tree_is_seen(site):
    seen = Path(site.sh("pwd").output.strip())
    if site.sandbox.mounts_at_checkout:
        assert seen == site.checkout
    else:
        assert ".git" not in seen.parts and not seen.is_relative_to(site.checkout)


def test_a_missing_command_or_folder_is_a_result(site):
    assert site.sandbox.run(Job(["no-such-program"], site.tree, 30)).exit_code == 127
    result = site.sh("echo ran", cwd="only-on-head")
    assert result.exit_code and "only-on-head" in result.output and "ran\n" not in result.output


def test_a_sandbox_that_breaks_is_an_error_and_no_result(site, monkeypatch):
    prepare = site.sandbox.prepare

    def broken(*arguments):
        launch = prepare(*arguments)
        launch.prefix.insert(1, "--no-such-option")
        return launch

    monkeypatch.setattr(site.sandbox, "prepare", broken)
    with pytest.raises(SandboxError, match="did not start"):
        site.sh("true")


def test_jobs_run_side_by_side(site):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: site.sh("cat own", files={"own": str(n).encode()}), range(16))
        assert [result.output for result in results] == [str(n) for n in range(16)]
    assert not os.listdir(site.workspace)


def test_permissions_hold_even_for_root(site):
    result = site.sh("chmod 0 app.txt && ! cat app.txt && chmod 400 app.txt && ! (echo x > app.txt) && cat app.txt")
    assert result.exit_code == 0 and result.output.endswith("snapshot")


def test_ordinary_library_calls_work(site):
    source = """
import asyncio, getpass, multiprocessing, os, shutil, tempfile
folder = tempfile.mkdtemp()
shutil.copytree(".", folder + "/copy")
os.rename(folder + "/copy/app.txt", folder + "/moved")
asyncio.run(asyncio.sleep(0))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1]), getpass.getuser())
"""
    assert site.python(source).output == "[1] bugbot\n"


def test_a_job_can_make_its_own_git_repository(site):
    script = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first && git ls-files"
    assert site.sh(script) == Result(0, "app.txt\n")


def test_loopback_is_there_when_promised(site):
    source = """
import os, pwd, socket
server = socket.create_server(("localhost", 0))
socket.create_connection(("localhost", server.getsockname()[1]))
assert os.getuid() and pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"]
"""
    result = site.python(source)
    assert (result.exit_code == 0) == site.sandbox.has_loopback, result.output


@pytest.mark.heavy
def test_postgresql_starts(site):
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs or not site.sandbox.has_loopback:
        pytest.skip("needs PostgreSQL and a loopback network")
    script = """PATH=$1:$PATH PGDATA=$HOME/db; export PGDATA
        initdb -N >/dev/null && pg_ctl -s -o "-k $HOME" -l "$HOME/log" start &&
        psql -h localhost -Atc 'select 6*7' postgres"""
    assert site.sh(script, programs[-1].parent).output.endswith("42\n")


def test_borrowed_paths_appear_but_never_replace_the_snapshot(site):
    site.write(site.checkout / "pkg/deps/lib", "lib ")
    site.write(site.checkout / "built.so", "built ")
    borrowed = ["pkg/deps/lib", "pkg/deps", "built.so", "app.txt", "absent"]
    assert site.sh("cat pkg/deps/lib built.so app.txt", borrowed=borrowed).output == "lib built snapshot"


def test_workspace_links_in_node_modules_lead_to_the_snapshot(site):
    site.write(site.tree / "packages/own/index.js", "snapshot ")
    site.write(site.checkout / "packages/own/index.js", "checkout ")
    site.write(site.checkout / "node_modules/@org/dep/index.js", "dep")
    (site.checkout / "node_modules/@org/own").symlink_to("../../packages/own")
    result = site.sh("cd node_modules/@org; cat own/index.js dep/index.js", borrowed=["node_modules"])
    assert result.output == "snapshot dep"


def test_a_borrowed_link_shows_only_what_is_readable_anyway(site):
    outside = site.write(site.root / "outside/file").parent
    (site.checkout / "deps").symlink_to(outside)
    assert "dummy-secret" not in site.sh("cat deps/file", borrowed=["deps"]).output
    assert site.sh("cat deps/file", borrowed=["deps"], readable=[outside]).output == "dummy-secret"


def test_files_replace_a_link_and_follow_one_that_stays_inside(site):
    outside = site.write(site.root / "outside")
    (site.tree / "link").symlink_to(outside)
    site.write(site.tree / "real/old", "old ")
    (site.tree / "tests").symlink_to("real")
    result = site.sh("cat link tests/old real/new", files={"link": b"mine ", "tests/new": b"new"})
    assert result.output == "mine old new" and outside.read_text() == "dummy-secret"


def test_collect_takes_only_regular_files_behind_no_link(site):
    outside = site.write(site.root / "outside/file")
    script = 'cd; ln -s "$1" link; ln -s "$2" folder; mkfifo pipe; mkdir real; echo ok > real/file'
    result = site.sh(script, outside, outside.parent, collect=["link", "folder/file", "pipe", "real", "real/file"])
    assert result.collected == {"real/file": b"ok\n"}


def test_bad_jobs_are_refused(site):
    outside = site.write(site.root / "outside/file").parent
    site.write(site.checkout / "deps/lib")
    for folder in (site.tree, site.checkout):
        (folder / "out").symlink_to(outside)
    (site.tree / "loop").symlink_to("loop")
    (site.tree / "folder").mkdir()
    names = ["../x", "a/../../x", str(outside / "x"), "a\0b"]
    bad = [{field: [name]} for field in ("borrowed", "collect") for name in names]
    bad += [{"cwd": name} for name in names]
    bad += [{"borrowed": [name]} for name in (".", ".git", ".git/bugbot", "out/file")]
    bad += [{"files": {name: b""}} for name in (*names, "", "out/x", "loop/x", "app.txt/x", "folder", "x" * 300)]
    bad += [{"files": {"a": b"", "a/b": b""}}, {"files": {"deps/x": b""}, "borrowed": ["deps"]}]
    bad += [{"env": {"A=B": ""}}, {"env": {"A": "\0"}}, {"env": {"A": "\ud800"}}, {"env": {"A": "x" * 3_000_000}}]
    for options in bad:
        with pytest.raises(RefusedJob):
            site.sh("true", **options)
    assert os.listdir(outside) == ["file"] and not os.listdir(site.workspace)


def test_readable_refuses_more_than_a_toolchain(site):
    keys = site.write(site.home / ".ssh/keys/id").parent
    site.open()
    (site.checkout / "to-home").symlink_to(site.home)
    wide = [Path("/"), Path("/tmp"), site.root, site.home, site.checkout, site.checkout / "to-home", Path("relative")]
    for path in (*wide, site.checkout / ".git", site.tree, keys, keys / "../.."):
        with pytest.raises(RefusedJob):
            site.sh("true", readable=[path])


def test_readable_works_through_links_and_inside_the_checkout(site):
    site.write(site.home / "python-3.1.2/lib", "outer ")
    (site.home / "python").symlink_to("python-3.1.2")
    inner = site.write(site.checkout / ".venv/lib", "inner")
    readable = [site.home / "python", inner.parent, site.root / "absent"]
    assert site.sh('cat "$@"', site.home / "python/lib", inner, readable=readable).output == "outer inner"


def test_readable_never_shows_the_checkouts_version_of_the_source(site):
    site.write(site.tree / "src/app", "snapshot")
    source = site.write(site.checkout / "src/app")
    assert "dummy-secret" not in site.sh('cat "$1"', source, readable=[source.parent]).output


@pytest.mark.parametrize("checkout", ["home/project", "home"])
def test_credentials_inside_a_toolchain_stay_hidden(site, checkout):
    tool, token = site.write(site.home / ".cargo/bin/cargo", "tool"), site.write(site.home / ".cargo/credentials.toml")
    site.settle(site.root / checkout)
    output = site.sh('cat "$@"', tool, token, readable=[site.home / ".cargo"]).output
    assert output.startswith("tool") and "dummy-secret" not in output


def test_a_checkout_and_home_below_a_readable_folder_stay_hidden(site):
    """As with /usr/src/app under /usr, here in a linked worktree."""
    tool = site.write(site.root / "bin/tool", "tool ")
    site.settle(site.root / "src/worktree")
    git = site.root / "src/main/.git"
    secrets = [
        site.home / "notes",
        site.checkout / ".env",
        git.parent / ".env",
        git / "HEAD",
        git / "objects/a",
        git / "refs/a",
    ]
    secrets = list(map(site.write, secrets))
    shared = site.write(git.parent / ".venv/lib", "venv ")
    site.workspace = git / "bugbot/sandbox"
    site.open(read=[str(site.root)])
    output = site.sh('cat app.txt "$@"', tool, shared, *secrets, readable=[shared.parent]).output
    assert output.startswith("snapshottool venv ") and "dummy-secret" not in output


def test_a_missing_snapshot_is_an_error(site):
    shutil.rmtree(site.tree)
    with pytest.raises(SandboxError, match="could not prepare"):
        site.sh("true")
