"""A FastMCP server as its documentation would have one written. With a port it serves HTTP, and otherwise stdio."""

import sys

from fastmcp import Context, FastMCP

server = FastMCP("notes", instructions="Keeps notes.")


@server.tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool
def rows() -> list[dict]:
    return [{"id": 1, "note": None}]


@server.tool
def fail() -> str:
    raise ValueError("It went wrong.")


@server.tool
async def interview(context: Context) -> str:
    await context.report_progress(1, 2)
    await context.warning("About to ask.")
    return (await context.elicit("Your name?", response_type=str)).action


@server.prompt
def review(code: str) -> str:
    return f"Review {code}"


@server.resource("notes://index")
def index() -> str:
    return "One page."


@server.resource("notes://page/{number}")
def page(number: int) -> bytes:
    return bytes([number])


options = {"transport": "http", "port": int(sys.argv[1])} if sys.argv[1:] else {}
server.run(show_banner=False, **options)
