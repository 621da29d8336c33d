"""The parsers of git's output, against git itself; and the context that agents get."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repos import Repo

from bugbot.change.classify import skip_reason
from bugbot.change.context import diff_file, diff_files, find_callers
from bugbot.change.files import ChangedFile
from bugbot.change.git import Repository
from bugbot.change.hunks import find_hunks, follow_line, split_lines
from bugbot.change.objects import FILE, Entry, ObjectStore
from bugbot.change.syntax import functions_in

TRICKY = [b"", b"a", b"b", b"@@ -1 +1 @@", b"diff --git a/0 b/0", b"\\ No newline", b"x\r@@ -9 +9 @@", b"\x0c", b"\xff"]
TEXTS = st.builds(
    lambda lines, end: b"\n".join(lines) + end,
    st.lists(st.sampled_from(TRICKY), max_size=14),
    st.sampled_from([b"", b"\n"]),
)
NAMES = st.text(st.sampled_from('ab é\t\n"\\:R'), min_size=1, max_size=5)


@pytest.fixture
def store(tmp_path):
    return ObjectStore(Repository.find(Repo(tmp_path / "repo").path), tmp_path / "objects")


@settings(max_examples=60)
@given(old=TEXTS, new=TEXTS)
def test_hunks_turn_the_old_text_into_the_new(store, old, new):
    pair = (store.write(old), store.write(new))
    hunks = find_hunks(store, [pair, ("", pair[1])])[pair]
    before, after = split_lines(old), split_lines(new)
    patched = list(before)
    for hunk in reversed(hunks):
        patched[hunk.old.start : hunk.old.stop] = after[hunk.new.start : hunk.new.stop]
    assert patched == after
    for index, line in enumerate(before):
        if not any(index in hunk.old for hunk in hunks):
            assert after[follow_line(hunks, index + 1) - 1] == line
    rows = [row for block in diff_file(ChangedFile(path="f"), old, new, hunks).blocks for row in block.split("\n")[1:]]
    assert all(after[int(row[:5]) - 1] == row[7:] for row in rows if row[:5].strip())
    assert sum(row[6] in "+-" for row in rows) == sum(len(hunk.old) + len(hunk.new) for hunk in hunks)


@settings(max_examples=30)
@given(old=st.dictionaries(NAMES, TEXTS, max_size=3), new=st.dictionaries(NAMES, TEXTS, max_size=3))
def test_changes_turn_the_old_tree_into_the_new(store, old, new):
    sides = [{path: Entry(FILE, store.write(text)) for path, text in side.items()} for side in (old, new)]
    trees = [store.with_entries(store.repo.tree(""), side) for side in sides]
    assert [store.entries(tree) for tree in trees] == sides
    changes = store.changes(*trees, renames=True)
    moved = {change.old_path: None for change in changes if change.old_path}
    assert store.with_entries(trees[0], moved | {change.path: change.after for change in changes}) == trees[1]
    assert list(store.stream([entry.blob for entry in sides[1].values()])) == list(new.values())


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("a.py", "class C:\n    def f(self):\n        pass\n", "C.f"),
        ("a.js", "const f = () => {\n  [1].map(x => x)\n}\n", "f"),
        ("a.ts", "class C { f(a: number) {} }\n", "C.f"),
        ("a.tsx", "function F() { return <a/> }\n", "F"),
        ("a.go", "package a\nfunc f() {}\n", "f"),
        ("a.rs", "fn f() {}\n", "f"),
        ("A.java", "class C { void f() {} }\n", "C.f"),
        ("a.rb", "class C\n  def f\n  end\nend\n", "C.f"),
    ],
)
def test_functions_are_found(path, source, name):
    assert [function.name for function in functions_in(path, source.encode())] == [name]


def test_a_hunk_comes_with_its_whole_function_and_its_callers(store, tmp_path):
    body = "def total(items):\n" + "".join(f"    step_{n} = {n}\n" for n in range(12))
    file = ChangedFile(
        path="cart.py",
        base=store.write(f"{body}    return 1\n".encode()),
        head=store.write(f"{body}    return 2\n".encode()),
    )
    (diff,) = diff_files(store, [file])
    assert diff.blocks[0].startswith("@@ total\n    1  def total(items):")
    (tmp_path / "read").mkdir()
    (tmp_path / "read/shop.py").write_text("# total(x)\nprint(cart.total([]))\n")
    assert find_callers(tmp_path / "read", [diff]) == {"total": ["shop.py:2: print(cart.total([]))"]}


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        *[("README.md", "prose"), ("docs/agents.md", "prose"), ("uv.lock", "lock file"), ("vendor/a.go", "vendored")],
        *[("tests/fixtures/a.json", "fixture data"), ("a.min.js", "generated")],
        *[(path, "") for path in ("CLAUDE.md", "skills/x/SKILL.md", "requirements.txt", "tests/fixtures/users.py")],
        *[
            (path, "")
            for path in ("docs/conf.py", "news/views.py", "news/page.html", "app/vendor/orders.py", "changes/a.yml")
        ],
    ],
)
def test_what_is_skipped(path, reason):
    assert skip_reason(path) == reason
