"""Reads Claude Code's stream of JSON lines: what the agent used, and why it failed."""

import re
from collections.abc import Callable
from datetime import datetime

import msgspec
from msgspec import Struct, field

from bugbot.drivers.base import Outcome, Usage
from bugbot.drivers.child import one_line
from bugbot.drivers.tool_access import SERVER_NAME

# List prices in USD per million tokens (input, cache read, cache write, output). Claude Code states its cost only when
# it ends, so these stand in for an agent that was killed. An unknown model is priced as the first.
_PRICES = {
    "opus": (4, 0.20, 5, 20),
    "fable": (8, 0.20, 10, 40),
    "sonnet": (2, 0.10, 2.50, 10),
    "haiku": (0.10, 0.01, 0.125, 0.50),
}
_NOT_LOGGED_IN = "claude is not logged in: run `claude auth login`, or set ANTHROPIC_API_KEY"
_LOGIN_REJECTED = "claude's login was rejected (401): run `claude auth login`, or check ANTHROPIC_API_KEY"
LOGIN_FAILURES = (_NOT_LOGGED_IN, _LOGIN_REJECTED)
_SPEND_LIMIT = re.compile(r"(?<!not your )usage limit|spend(ing)? (limit|cap)|credit balance", re.IGNORECASE)


class _Tokens(Struct):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None


class _Reply(Struct):
    model: str = ""
    usage: _Tokens = field(default_factory=_Tokens)


class _ApiEvent(Struct):
    type: str = ""
    message: _Reply = field(default_factory=_Reply)
    usage: _Tokens = field(default_factory=_Tokens)


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    output_tokens: int = 0


class _RateLimit(Struct, rename="camel"):
    resets_at: float | None = None


class _McpStatus(Struct):
    name: str = ""
    status: str = ""


class _Line(Struct):
    type: str
    subtype: str | None = None
    event: _ApiEvent = field(default_factory=_ApiEvent)
    mcp_servers: list[_McpStatus] = []
    rate_limit_info: _RateLimit = field(default_factory=_RateLimit)
    attempt: int = 0
    max_retries: int = 0
    # The rest are those of the last line, the result.
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    api_error: str | None = None
    api_error_status: int | None = None
    terminal_reason: str | None = None
    stop_reason: str | None = None
    total_cost_usd: float = 0.0
    model_usage: dict[str, _ModelUsage] = field(default_factory=dict, name="modelUsage")


class ClaudeStream:
    def __init__(self, reply_began: Callable[[], None], *, may_retry: bool) -> None:
        self.transcript: list[bytes] = []  # every line but the fragments of replies
        self.lacks_tools = False
        self._reply_began = reply_began
        self._may_retry = self._retries_left = may_retry
        self._replies: list[_Reply] = []
        self._resets_at: float | None = None
        self._result: _Line | None = None

    def read(self, raw: bytes) -> None:
        try:
            line = msgspec.json.decode(raw, type=_Line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            line = _Line("stderr")
        if line.type == "stream_event":
            return self._read_reply(line.event)
        self.transcript.append(raw)
        if line.type == "result":
            self._result = line
        elif line.type == "rate_limit_event":
            self._resets_at = line.rate_limit_info.resets_at
        elif line.subtype == "api_retry":
            self._retries_left = line.attempt < line.max_retries
        elif line.subtype == "init":
            self.lacks_tools = _McpStatus(SERVER_NAME, "connected") not in line.mcp_servers

    def outcome(self, exit_failure: str) -> Outcome:
        """`exit_failure` is what the process's end says, for when the stream says nothing better."""
        failure, halt = exit_failure, False
        if self._result and self._result.is_error:
            failure, halt = self._explain(self._result)
        elif self.lacks_tools:
            failure, halt = "claude did not connect to bugbot's tools: check its MCP policy and proxy settings", True
        return Outcome(self._usage(), one_line(failure), halt)

    def _read_reply(self, event: _ApiEvent) -> None:
        if event.type == "message_start":
            self._replies.append(event.message)
            self._retries_left = self._may_retry
            self._reply_began()
        elif event.type == "message_delta" and self._replies:
            totals = {name: count for name, count in msgspec.structs.asdict(event.usage).items() if count}
            self._replies[-1].usage = msgspec.structs.replace(self._replies[-1].usage, **totals)

    def _usage(self) -> Usage:
        if self._result:
            rows = [msgspec.structs.astuple(used) for used in self._result.model_usage.values()]
            cost = self._result.total_cost_usd
        else:
            rows = [tuple(count or 0 for count in msgspec.structs.astuple(reply.usage)) for reply in self._replies]
            cost = sum(_list_price(reply.model, row) for reply, row in zip(self._replies, rows, strict=True))
        fresh, read, written, output = (sum(row[column] for row in rows) for column in range(4))
        return Usage(
            input_tokens=fresh, cache_read_tokens=read, cache_write_tokens=written, output_tokens=output, cost_usd=cost
        )

    def _explain(self, result: _Line) -> tuple[str, bool]:
        """The failure, and whether every other agent would meet it too."""
        status = result.api_error_status
        said = result.result or "; ".join(result.errors) or result.subtype
        if result.api_error == "usage_limit_reached" and self._resets_at:
            reset = datetime.fromtimestamp(self._resets_at).astimezone()
            return f"claude reached its usage limit, which resets at {reset:%H:%M %Z on %Y-%m-%d}", True
        if result.api_error == "usage_limit_reached" or _SPEND_LIMIT.search(said or ""):
            return f"claude reached a usage or spend limit: {said}", True
        if result.api_error == "no_credential":
            return _NOT_LOGGED_IN, True
        if status == 401:
            return _LOGIN_REJECTED, True
        if status in (403, 404):
            return f"claude may not use this model ({status}), so check --model and the account: {said}", True
        if status == 429 and self._retries_left:  # it gives up early only when told to wait long
            return f"claude is rate limited (429) and was told to wait long, so try again later: {said}", True
        known: dict[object, str] = {
            429: "claude is rate limited (429): fewer --jobs may help",
            529: "claude's API is overloaded (529)",
            "connection_failed": "claude could not reach its API: check the network and ANTHROPIC_BASE_URL",
            "request_timeout": "claude's API did not answer in time",
            "max_output_tokens": "claude's reply passed the model's output limit",
            "prompt_too_long": "the prompt is too long for claude's model: review fewer paths at a time",
            "refusal": "claude's model refused the task: another --model may accept it",
            "error_max_budget_usd": "claude used up what --max-cost left for this task",
            "error_max_turns": "claude reached its limit of turns",
            "aborted_streaming": "claude was interrupted",
        }
        signs = (result.subtype, result.terminal_reason, result.stop_reason, result.api_error, status)
        return next((known[sign] for sign in signs if sign in known), f"claude failed: {said}"), False


def _list_price(model: str, tokens: tuple[int, ...]) -> float:
    prices = next((prices for family, prices in _PRICES.items() if family in model), _PRICES["opus"])
    return sum(count * price for count, price in zip(tokens, prices, strict=True)) / 1e6
