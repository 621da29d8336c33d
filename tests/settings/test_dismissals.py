import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bugbot.errors import UsageError
from bugbot.settings.dismissals import Dismissal, append_dismissals, load_dismissals

OLD = Dismissal(id="0123", file="a.py", title="Old", reason="no", code="12e4")
NEW = Dismissal(id="1e10", file="b.py", title="New: #1", reason="two\nlines", code="007", function="f", line="  x")
TYPED = "# ours\n- id: 0123  # asked twice\n  file: a.py\n  title: Old\n  reason: no\n  code: 12e4\n# the end"


@pytest.mark.parametrize(
    "text",
    [TYPED, TYPED + "\n", "\ufeff" + TYPED, "---\n" + TYPED, TYPED.replace("\n", "\r\n"), TYPED.replace("\n", "\n  ")],
)
def test_appending_keeps_what_the_user_wrote(text):
    result = append_dismissals(text.encode(), [NEW])
    assert result.startswith(text.encode())
    assert load_dismissals(result, "d") == [OLD, NEW]
    assert result.count(b"\r\n") in (0, result.count(b"\n"))


@pytest.mark.parametrize("existing", [b"", b"# none yet", b"[]\n", b"---\n"])
def test_the_first_entry(existing):
    result = append_dismissals(existing, [NEW])
    assert load_dismissals(result, "d") == [NEW]
    assert yaml.safe_load(result)[0]["code"] == "007"


def test_no_duplicates_but_changed_code_can_be_dismissed_again():
    assert append_dismissals(TYPED.encode(), [replace(OLD, reason="again")]) == TYPED.encode()
    edited = replace(OLD, code="ffff")
    assert load_dismissals(append_dismissals(TYPED.encode(), [edited, edited]), "d") == [OLD, edited]


@pytest.mark.parametrize("existing", [TYPED.encode("utf-16"), f"{TYPED}\n...\n".encode()])
def test_refuses_rather_than_damages(existing):
    with pytest.raises(UsageError, match=r"cannot add to dismissed\.yaml"):
        append_dismissals(existing, [NEW])


def test_an_entry_needs_a_reason():
    with pytest.raises(UsageError, match="d:2: add a value for reason"):
        load_dismissals(TYPED.replace("reason: no", "reason:").encode(), "d")


def test_undecodable_file_names_can_be_written():
    assert load_dismissals(append_dismissals(b"", [replace(NEW, file="\udce9.py")]), "d")[0].file == "?.py"


texts = st.text(max_size=12) | st.text("0e.~ \n\x85\u2028\ufeff\0\"'\\#:😀", max_size=8)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.builds(Dismissal, id=texts, reason=texts, line=texts), max_size=3, unique_by=lambda d: d.id))
def test_any_text_survives_and_appending_is_idempotent(entries):
    data = append_dismissals(append_dismissals(b"", entries[:1]), entries)
    assert load_dismissals(data, "d") == entries
    assert append_dismissals(data, entries) == data
