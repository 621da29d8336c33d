"""The plugin's MCP server on stdio: one tool, whose calls go to `bugbot ticket`.

Claude Code starts this file in every session, perhaps before bugbot has installed its dependencies. So it needs only
the standard library of any Python from 3.8, and loads no part of the engine until a subagent calls.
"""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

LAUNCHER = Path(__file__).parents[3] / "scripts" / "bugbot"
PROTOCOL = "2025-06-18"
METHOD_NOT_FOUND, PARSE_ERROR = -32601, -32700
TOOL = {
    "name": "call",
    "description": "Call one of bugbot's tools for the task that a ticket names. Only for bugbot's own subagents.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "repository": {"type": "string"},
            "ticket": {"type": "string"},
            "name": {"type": "string", "description": "`brief`, or a tool that the brief lists"},
            "arguments": {"type": "object"},
        },
        "required": ["repository", "ticket", "name"],
    },
    "_meta": {"anthropic/maxResultSizeChars": 500_000},  # or a long answer becomes a file that the agent cannot open
}


class Server:
    def __init__(self) -> None:
        self.writing = threading.Lock()
        self.calls: dict[str, subprocess.Popen[bytes]] = {}

    def serve(self) -> None:
        try:
            for line in sys.stdin.buffer:
                try:
                    self.receive(json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError):
                    self.send(None, error={"code": PARSE_ERROR, "message": "not a JSON-RPC message"})
        finally:
            for name in list(self.calls):
                self.cancel(name)

    def receive(self, message: dict[str, Any]) -> None:
        method, params = message["method"], message.get("params") or {}
        if method == "notifications/cancelled":
            self.cancel(repr(params["requestId"]))
        elif "id" in message:
            self.answer(message["id"], method, params)

    def answer(self, request: object, method: str, params: dict[str, Any]) -> None:
        about = {"name": "bugbot", "version": "1"}
        results = {
            "initialize": {"protocolVersion": PROTOCOL, "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": [TOOL]},
            "ping": {},
        }
        if method in results:
            self.send(request, result=results[method])
        elif method == "tools/call":
            pipe = subprocess.PIPE
            child = subprocess.Popen(["/bin/sh", LAUNCHER, "ticket"], stdin=pipe, stdout=pipe, stderr=pipe)
            self.calls[repr(request)] = child
            threading.Thread(target=self.relay, args=(request, child, params.get("arguments"))).start()
        else:
            self.send(request, error={"code": METHOD_NOT_FOUND, "message": f"no method {method}"})

    def relay(self, request: object, child: subprocess.Popen[bytes], arguments: object) -> None:
        output, errors = child.communicate(json.dumps(arguments).encode())
        if self.calls.pop(repr(request), None):
            try:
                text = json.loads(output)
            except ValueError:
                text = errors.decode(errors="replace") or "bugbot was killed; make the call again"
            content = [{"type": "text", "text": text}]
            self.send(request, result={"content": content, "isError": child.returncode != 0})

    def cancel(self, name: str) -> None:
        if child := self.calls.pop(name, None):
            child.kill()  # its sandboxed children end with it

    def send(self, request: object, **outcome: object) -> None:
        with self.writing:
            print(json.dumps({"jsonrpc": "2.0", "id": request, **outcome}), flush=True)


if __name__ == "__main__":
    Server().serve()
