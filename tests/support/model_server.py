"""A scripted model on loopback. It speaks the Messages API to `claude` and the Responses API to `codex`.

A script is a function from the conversation so far to the next reply, and serves either CLI:

    def script(conversation):
        if not conversation.calls:
            return Call("finish", {"summary": "done"})
        return "Finished."

    with ModelServer(script) as server:
        env = agent_clis.environment(home, server)

A reply is a text, a `Call`, a list of those, or an `HttpError`. Scripts run in parallel threads, and may block.
bugbot's tools go by their bare names (`finish`), a CLI's own tools by theirs (`Read`).
"""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

NAMESPACE = "mcp__bugbot"
# What every reply claims to have used.
INPUT_TOKENS, CACHE_READ_TOKENS, CACHE_WRITE_TOKENS, OUTPUT_TOKENS = 100, 2000, 300, 40


@dataclass
class Call:
    """A tool call. In a conversation it also has the result that the CLI sent back."""

    name: str
    arguments: Any = field(default_factory=dict)
    output: str = ""
    is_error: bool = False  # only claude tells the model

    @property
    def result(self):
        """The JSON that one of bugbot's tools answered, without what a CLI puts around it."""
        start = min(index for index in map(self.output.find, "{[") if index >= 0)
        return json.JSONDecoder().raw_decode(self.output, start)[0]


@dataclass
class HttpError:
    status: int
    message: str = "scripted failure"
    kind: str = "api_error"
    headers: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


def usage_limit(resets_at):
    """A subscription's limit. claude knows it as one only under `environment(..., subscription=True)`."""
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": str(resets_at),
    }
    return HttpError(429, "usage limit", "usage_limit_reached", headers, {"resets_at": resets_at})


@dataclass
class Stop:
    """Among the parts of a reply to claude: the reason why it ends, such as `refusal`."""

    reason: str


@dataclass
class Conversation:
    agent: str  # "claude" or "codex"
    model: str
    system: str
    user: str
    tools: list[str]
    calls: list[Call]  # in the order in which the script made them
    body: dict  # the request as it came


class ModelServer:
    """Records each request in `requests`. A script's exception is raised again when the `with` block ends."""

    def __init__(self, script):
        self.script = script
        self.requests = []
        self.closing = threading.Event()  # a script that hangs waits for this
        self._crashes = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self._crashes:
            raise self._crashes[0]

    def _answer(self, path, body):
        """An HttpError, or the events of a streamed reply."""
        if path not in _APIS:
            return HttpError(404, f"no {path} here", "not_found_error")
        read, write = _APIS[path]
        try:
            conversation = read(body)
            self.requests.append(conversation)
            reply = self.script(conversation)
            if isinstance(reply, HttpError):
                return reply
            return list(write(conversation, reply if isinstance(reply, list) else [reply]))
        except Exception as error:
            self._crashes.append(error)
            return HttpError(400, f"the script crashed: {error!r}", "invalid_request_error")


def steps(*replies):
    """A script that makes these calls, one reply after another, and then says that it is done."""

    def script(conversation):
        made = 0
        for reply in replies:
            if made == len(conversation.calls):
                return reply
            made += sum(isinstance(part, Call) for part in (reply if isinstance(reply, list) else [reply]))
        return "Done."

    return script


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = self.server.answer(self.path.partition("?")[0], body)
        if isinstance(answer, HttpError):
            error = {"type": answer.kind, "message": answer.message, **answer.details}
            status, headers = answer.status, {"content-type": "application/json", **answer.headers}
            payload = json.dumps({"type": "error", "error": error}).encode()
        else:
            status, headers = 200, {"content-type": "text/event-stream"}
            payload = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer).encode()
        try:
            self.send_response(status)
            for name, value in {**headers, "content-length": str(len(payload))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)
        except ConnectionError:
            pass  # the test killed the agent

    def log_message(self, *_):
        pass


def _text(content):
    return content if isinstance(content, str) else "\n".join(block["text"] for block in content if "text" in block)


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _read_messages(body):
    texts = {"system": [_text(body.get("system", ""))], "user": [], "assistant": []}
    calls = {}
    for message in body["messages"]:
        texts[message["role"]].append(_text(message["content"]))
        for block in [] if isinstance(message["content"], str) else message["content"]:
            if block["type"] == "tool_use":
                calls[block["id"]] = Call(block["name"].removeprefix(f"{NAMESPACE}__"), block["input"])
            elif block["type"] == "tool_result":
                call = calls[block["tool_use_id"]]
                call.output, call.is_error = _text(block.get("content", "")), block.get("is_error", False)
    tools = [tool["name"].removeprefix(f"{NAMESPACE}__") for tool in body.get("tools", [])]
    system, user = "\n".join(texts["system"]), "\n".join(texts["user"])
    return Conversation("claude", body["model"], system, user, tools, list(calls.values()), body)


def _write_messages(conversation, parts):
    usage = {
        "input_tokens": INPUT_TOKENS,
        "cache_read_input_tokens": CACHE_READ_TOKENS,
        "cache_creation_input_tokens": CACHE_WRITE_TOKENS,
        "output_tokens": 1,
    }
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": conversation.model}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": usage}}
    offered = {tool["name"] for tool in conversation.body.get("tools", [])}
    reason = "end_turn"
    for index, part in enumerate(parts):
        if isinstance(part, Stop):
            reason = part.reason
            break
        if isinstance(part, Call):
            ours = f"{NAMESPACE}__{part.name}"
            name = ours if ours in offered else part.name
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.arguments)}
            reason = "tool_use"
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _codex_tools(body):
    """Each offered tool by name, with its namespace. Newer models get their tools among the input."""
    groups = [body.get("tools", []), *(item["tools"] for item in body["input"] if "tools" in item)]
    return {
        tool.get("name", tool["type"]): {**tool, "namespace": entry["name"] if entry is not tool else None}
        for group in groups
        for entry in group
        for tool in entry.get("tools", [entry])
    }


def _read_responses(body):
    texts = {"developer": [body.get("instructions", "")], "user": [], "assistant": []}
    calls = {}
    for item in body["input"]:
        if item["type"] == "message":
            texts[item["role"]].append(_text(item["content"]))
        elif item["type"] == "function_call":
            calls[item["call_id"]] = Call(item["name"], json.loads(item["arguments"]))
        elif item["type"] == "custom_tool_call":
            calls[item["call_id"]] = Call(item["name"], item["input"])
        elif item["type"].endswith("_call_output"):
            calls[item["call_id"]].output += _text(item["output"])
    system, user = "\n".join(texts["developer"]), "\n".join(texts["user"])
    return Conversation("codex", body["model"], system, user, list(_codex_tools(body)), list(calls.values()), body)


def _write_responses(conversation, parts):
    response = {"id": _new_id("resp")}
    yield {"type": "response.created", "response": response}
    offered = _codex_tools(conversation.body)
    for part in parts:
        if isinstance(part, Call):
            tool = offered.get(part.name, {})
            item = {"call_id": _new_id("call"), "name": part.name, "namespace": tool.get("namespace")}
            if tool.get("type") == "custom":
                item |= {"type": "custom_tool_call", "input": part.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(part.arguments)}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": part}]}
        yield {"type": "response.output_item.done", "item": item}
    input_tokens = INPUT_TOKENS + CACHE_READ_TOKENS + CACHE_WRITE_TOKENS
    usage = {
        "input_tokens": input_tokens,
        "input_tokens_details": {"cached_tokens": CACHE_READ_TOKENS, "cache_write_tokens": CACHE_WRITE_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": input_tokens + OUTPUT_TOKENS,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


_APIS = {"/v1/messages": (_read_messages, _write_messages), "/v1/responses": (_read_responses, _write_responses)}
