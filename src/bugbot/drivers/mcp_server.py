"""One MCP server on loopback for all of a run's agents. A bearer token decides whose tools a request reaches.

Importing `mcp` takes most of a second: go through `tool_access`, which imports this module late.
"""

import asyncio
import json
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import msgspec
import uvicorn
from mcp import types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from bugbot.drivers.base import Launch
from bugbot.drivers.tool_access import MAX_RESULT_CHARACTERS, SERVER_NAME

_LAUNCH = "bugbot.launch"  # the key under which a request's scope carries its Launch
_MAX_CALLS_AT_ONCE = 256
_TOOL_META = {"anthropic/maxResultSizeChars": MAX_RESULT_CHARACTERS}  # or claude shows a long answer's first 2 KB


class McpServer:
    def __init__(self) -> None:
        # Killed agents drop connections, which these libraries would report in the middle of our progress display.
        for library in ("mcp", "uvicorn"):
            logging.getLogger(library).addHandler(logging.NullHandler())
        self._launches: dict[str, Launch] = {}
        self._calls = ThreadPoolExecutor(_MAX_CALLS_AT_ONCE, "tool-call")
        server: Server[Any] = Server(SERVER_NAME, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        server.middleware.append(_box_arguments)
        self._app = server.streamable_http_app(stateless_http=True)

        listener = socket.create_server(("127.0.0.1", 0))  # queues the first agents while uvicorn starts
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits for a delayed ACK
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        config = uvicorn.Config(
            self._authorise, interface="asgi3", ws="none", log_config=None, timeout_graceful_shutdown=1
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), name="mcp", daemon=True)
        self._thread.start()

    @contextmanager
    def grant(self, launch: Launch) -> Iterator[str]:
        """A token for this task's tools, good until the block ends."""
        token = secrets.token_urlsafe(32)
        self._launches[token] = launch
        try:
            yield token
        finally:
            del self._launches[token]

    def close(self) -> None:
        """Stop serving, and wait for the calls that killed agents left running, so that they can clean up."""
        self._uvicorn.should_exit = True
        self._thread.join()
        self._calls.shutdown()

    async def _authorise(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            token = Headers(scope=scope).get("authorization", "").removeprefix("Bearer ")
            scope[_LAUNCH] = self._launches.get(token)
            if scope[_LAUNCH] is None:
                return await PlainTextResponse("no running task has this token", 401)(scope, receive, send)
        await self._app(scope, receive, send)

    async def _list_tools(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, _meta=_TOOL_META)
                for tool in _launch_of(context).tools
            ]
        )

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert params.arguments is not None
        call = self._calls.submit(_launch_of(context).call, params.name, params.arguments["boxed"])
        try:
            result = await asyncio.wrap_future(call)
        except Exception as error:
            result = {"error": f"{params.name} crashed: {error!r}"}
        text = json.dumps(result, ensure_ascii=False, default=msgspec.to_builtins)
        return types.CallToolResult(
            content=[types.TextContent(text=text.encode(errors="replace").decode())],  # no lone surrogates
            is_error=isinstance(result, dict) and "error" in result,
        )


def _launch_of(context: ServerRequestContext[Any]) -> Launch:
    assert context.request is not None
    launch: Launch = context.request.scope[_LAUNCH]
    return launch


async def _box_arguments(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Carry arguments of any shape past MCP's validation: the tool itself tells a model what is wrong with them."""
    if ctx.method == "tools/call" and ctx.params:
        arguments = ctx.params.get("arguments")
        boxed = {"boxed": {} if arguments is None else arguments}
        ctx = replace(ctx, params={**ctx.params, "arguments": boxed})
    return await call_next(ctx)
