"""No output of a CLI may crash the reader, or hide that the process failed."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from bugbot.drivers.claude_stream import ClaudeStream
from bugbot.drivers.codex import CodexStream

KINDS = ["result", "stream_event", "message_start", "message_delta", "system", "turn.completed", "turn.failed"]
KEYS = ["event", "message", "usage", "output_tokens", "is_error", "result", "error", "api_error_status", "subtype"]
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 600) | st.text(),
    lambda inner: st.fixed_dictionaries({"type": st.sampled_from(KINDS)}, optional=dict.fromkeys(KEYS, inner)),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary() | values.map(lambda value: json.dumps(value).encode()), max_size=6))
def test_any_output_gives_a_one_line_failure(lines):
    for stream in (ClaudeStream(lambda: None, may_retry=True), CodexStream()):
        for line in lines:
            stream.read(line)
        failure = stream.outcome("it exited with code 1").failure
        assert failure and failure.isprintable()
