import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from bugbot.drivers.tool_access import release, tool_access


@pytest.fixture
def driver():
    owner = object()
    yield owner
    release(owner)


def connect(access):
    return closing(HTTPConnection(urlsplit(access.url).netloc, timeout=30))


def post(connection, token, params):
    """The HTTP status, or for 200 the tool's answer and its error flag."""
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "echo", **params}}
    connection.request("POST", "/mcp", json.dumps(message), headers | {"authorization": f"Bearer {token}"})
    response = connection.getresponse()
    body = response.read().decode()
    if response.status != 200:
        return response.status
    result = json.loads(body.partition("data: ")[2])["result"]
    return json.loads(result["content"][0]["text"]), result.get("isError", False)


def call(access, **params):
    with connect(access) as connection:
        return post(connection, access.token, params)


def test_a_token_works_only_while_its_agent_runs(driver, make_launch):
    with tool_access(driver, make_launch()) as access:
        assert call(access, arguments={"text": "é"}) == ({"echo": "é"}, False)
        assert call(access._replace(token=""), arguments={}) == 401
        assert call(access._replace(token=access.token[:-1]), arguments={}) == 401
    assert call(access, arguments={"text": "é"}) == 401


@pytest.mark.parametrize("arguments", [{}, {"text": 5}, "", "{broken", [1], 7])
def test_malformed_arguments_reach_the_tool(driver, make_launch, arguments):
    with tool_access(driver, make_launch(call=lambda _, given: {"error": given})) as access:
        assert call(access, arguments=arguments) == ({"error": arguments}, True)
        assert call(access) == call(access, arguments=None) == ({"error": {}}, True)


def test_a_crash_or_odd_text_still_gives_an_answer(driver, make_launch):
    with tool_access(driver, make_launch(call=lambda *_: 1 / 0)) as access:
        answer, is_error = call(access)
        assert is_error and "ZeroDivisionError" in answer["error"]
    with tool_access(driver, make_launch(call=lambda *_: ["caf\udce9"])) as access:
        assert call(access) == (["caf?"], False)


def test_slow_calls_run_side_by_side(driver, make_launch):
    together = threading.Barrier(50, timeout=20)
    with tool_access(driver, make_launch(call=lambda *_: together.wait())) as access, ThreadPoolExecutor(50) as pool:
        assert sorted(pool.map(lambda _: call(access), range(50))) == [(number, False) for number in range(50)]


def test_a_call_does_not_wait_for_a_delayed_ack(driver, make_launch):
    seconds = []
    with tool_access(driver, make_launch()) as access, connect(access) as connection:
        for _ in range(100):
            began = time.perf_counter()
            assert post(connection, access.token, {"arguments": {"text": ""}}) == ({"echo": ""}, False)
            seconds.append(time.perf_counter() - began)
    print(f"median {statistics.median(seconds) * 1000:.1f} ms")
    assert statistics.median(seconds) < 0.035


def test_drivers_share_one_server_until_the_last_closes(driver, make_launch):
    other = object()
    with tool_access(driver, make_launch()) as first, tool_access(other, make_launch()) as second:
        assert first.url == second.url and first.token != second.token
    release(other)
    assert call(first) == 401
    release(driver)
    assert "mcp" not in [thread.name for thread in threading.enumerate()]
