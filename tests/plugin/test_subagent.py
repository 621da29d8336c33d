"""What a ticket allows, and the MCP server that carries its calls."""

import json
import subprocess
import sys

from end_to_end.checkout import ROOT
from hypothesis import given
from hypothesis import strategies as st

from bugbot.plugin.subagent import PAGE, paginate


def test_a_long_brief_must_be_read_to_its_end(conversation):
    conversation.repo.write({"words.py": "".join(f"WORD_{n} = '{'é ' * 100}'\n" for n in range(300))})
    ticket = conversation.tickets()[0]
    angles = dict.fromkeys(conversation.repo.state.tasks[ticket.partition(".")[0]].angles, "checked")

    first = conversation.call(ticket, "brief").out
    early = conversation.call(ticket, "finish", angles=angles)
    second = conversation.call(ticket, "brief", page=2).out

    assert "Page 1 of 2." in first and len(first) < PAGE + 200
    assert all(f"WORD_{n} = " in first + second for n in range(300))
    assert early.code == 2 and "pages [2]" in early.json["error"]
    assert "the last page is 2" in conversation.call(ticket, "brief", page=3).out
    assert conversation.call(ticket, "finish", angles=angles).json == {"accepted": True}
    assert "stop here" in conversation.call(ticket, "read", path="calc.py").out


def test_a_ticket_reaches_only_its_own_task_and_the_reviewed_files(conversation):
    (conversation.repo.path / "link.py").symlink_to(conversation.repo.path / ".git/config")
    one, two = conversation.tickets()
    (task, key), (other_task, _) = one.split("."), two.split(".")

    for wrong in (task, f"{other_task}.{key}", f"../tickets/{one}", ""):
        assert "not valid" in conversation.call(wrong, "brief").err
    assert conversation.call(one, "read", path="calc.py", first_line=4, lines=1).out.startswith(
        "4\tdef mean(values):\n("
    )
    assert "\ttests/\n" in conversation.call(one, "read", path=".").out
    assert "calc.py:4:def mean" in conversation.call(one, "search", pattern="def (mean|none)").out
    assert "the search failed" in conversation.call(one, "search", pattern="(").out
    assert "[core]" not in conversation.call(one, "read", path="link.py").out
    for path in ("../state.json", str(conversation.repo.path / "calc.py"), "x" * 999):
        assert "head has no file" in conversation.call(one, "read", path=path).json["error"]
        assert "head has no file" in conversation.call(one, "search", pattern=".", path=path).json["error"]
    conversation.call(one, "brief")
    assert "a hunter has no tool 'edit'" in conversation.call(one, "edit", path="calc.py", old="", new="x").out


@given(st.text("ab\n", max_size=60), st.integers(1, 10))
def test_pages_lose_nothing(text, size):
    pages = paginate(text, size)
    assert "".join(pages) == text and all(0 < len(page) <= size for page in pages)


def test_the_server_answers_while_a_call_waits_and_survives_bad_input(tmp_path):
    server = tmp_path / "src/bugbot/plugin/server.py"
    server.parent.mkdir(parents=True)
    server.write_bytes((ROOT / "src/bugbot/plugin/server.py").read_bytes())
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/bugbot").write_text('grep -q slow && exec sleep 60; echo "bugbot: cannot set up" >&2; exit 2')

    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-I", "-S", server], stdin=pipe, stdout=pipe, text=True) as process:

        def ask(*messages):
            print(*map(json.dumps, messages), sep="\n", file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        def call(number, name):
            return {"id": number, "method": "tools/call", "params": {"name": "call", "arguments": {"name": name}}}

        assert ask(call(1, "slow"), call(2, "quick")) == {
            "jsonrpc": "2.0",
            "id": 2,
            "result": {"content": [{"type": "text", "text": "bugbot: cannot set up\n"}], "isError": True},
        }
        for junk in ([], "text", {}, {"id": 3, "method": []}, {"id": 4, "method": "unknown"}):
            assert ask(junk)["error"]
        assert ask({"id": 5, "method": "ping"})["result"] == {}
        process.stdin.close()
        assert process.wait(20) == 0, "it ends the slow call and exits"
