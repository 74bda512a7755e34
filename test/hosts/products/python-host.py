"""An MCP host on Python's clients: python-host.py (mcp | fastmcp) URL TOKEN.

Each line of stdin is `[method, arguments]` for the client's session, and gets one line of JSON on stdout.
It accepts every form, opens every link, answers sampling and roots, and keeps the notifications that it gets.
"""

import asyncio
import json
import sys
import webbrowser
from contextlib import AsyncExitStack
from urllib.parse import parse_qs, urlparse

import httpx
from mcp import ClientSession, types
from mcp.client.auth import OAuthClientProvider
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata

library, url, token = sys.argv[1:]
speaks_sse = urlparse(url).path.startswith("/sse")
headers = {"authorization": f"Bearer {token}"} if token else {}
FIELDS = {"name": "user-a", "color": "blue", "approve": True}
ROOTS = [types.Root(uri="file:///project")]
notifications = []


async def elicit(_context, params):
    if params.mode == "url":
        webbrowser.open(params.url)
        return types.ElicitResult(action="accept")
    fields = params.requestedSchema["properties"]
    return types.ElicitResult(action="accept", content={key: FIELDS[key] for key in fields if key in FIELDS})


async def sample(_context, _params):
    return types.CreateMessageResult(role="assistant", model="none", content=types.TextContent(type="text", text="Good day"))


async def list_roots(_context):
    return types.ListRootsResult(roots=ROOTS)


async def note(message):
    if isinstance(message, types.ServerNotification):
        notifications.append(to_json(message))


async def ignore_progress(*_report):
    """Passing a callback is what makes the client ask for progress."""


def to_json(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class MemoryStorage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def mcp_sign_in():
    returned = asyncio.Queue()

    async def on_callback(reader, writer):
        query = parse_qs(urlparse((await reader.readuntil(b"\r\n\r\n")).decode().split()[1]).query)
        if "code" in query:
            returned.put_nowait((query["code"][0], query["state"][0]))
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\nDone.")
        writer.close()

    async def open_browser(address):
        webbrowser.open(address)

    port = (await asyncio.start_server(on_callback, "127.0.0.1")).sockets[0].getsockname()[1]
    metadata = OAuthClientMetadata(client_name="Python", redirect_uris=[f"http://127.0.0.1:{port}/callback"])
    return OAuthClientProvider(url, metadata, MemoryStorage(), open_browser, returned.get)


async def mcp_connect(stack, auth):
    if speaks_sse:
        transport = sse_client(url, headers=headers, auth=auth)
    else:
        http = await stack.enter_async_context(httpx.AsyncClient(headers=headers, auth=auth, timeout=300))
        transport = streamable_http_client(url, http_client=http)
    read, write, *_ = await stack.enter_async_context(transport)
    callbacks = dict(elicitation_callback=elicit, sampling_callback=sample, list_roots_callback=list_roots)
    session = await stack.enter_async_context(ClientSession(read, write, message_handler=note, **callbacks))
    await session.initialize()
    return session


async def fastmcp_sign_in():
    from fastmcp.client.auth import OAuth

    return OAuth(url)


async def fastmcp_connect(stack, auth):
    from fastmcp import Client

    async def accept(_message, _type, params, context):
        from fastmcp.client.elicitation import ElicitResult

        return ElicitResult(action="accept", content=(await elicit(context, params)).content)

    return (await stack.enter_async_context(Client(url, auth=token or auth, elicitation_handler=accept))).session


async def main():
    sign_in, connect = (mcp_sign_in, mcp_connect) if library == "mcp" else (fastmcp_sign_in, fastmcp_connect)
    auth = None if token else await sign_in()
    session = None
    async with AsyncExitStack() as stack:
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, arguments = json.loads(line)
            try:
                if method == "notifications":
                    answer = notifications
                elif method == "disconnect":
                    answer = session = await stack.aclose()
                else:
                    session = session or await connect(stack, auth)
                    extra = {"progress_callback": ignore_progress} if method == "call_tool" else {}
                    answer = to_json(await getattr(session, method)(**arguments, **extra))
            except Exception as error:
                answer = {"error": repr(error)}
            print(json.dumps(answer), flush=True)


asyncio.run(main())
