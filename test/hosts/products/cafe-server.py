"""A FastMCP server with a form made from a class, and a list of tools that changes: cafe-server.py PORT."""

import sys
from typing import Literal

from fastmcp import Context, FastMCP
from mcp.types import ToolListChangedNotification
from pydantic import BaseModel, Field

server = FastMCP("cafe")


class Order(BaseModel):
    """What to order."""

    size: Literal["small", "large"]
    note: str = Field(default="none", pattern="^[a-z]*$")


@server.tool
async def order(context: Context) -> str:
    """Orders a drink."""
    answer = await context.elicit("Which drink?", Order)
    return f"Ordered {answer.data.size}" if answer.action == "accept" else f"The host chose to {answer.action}"


@server.tool
async def extend_menu(context: Context) -> str:
    """Adds a tool, and announces it."""
    server.tool(lambda: "Cake.", name="cake")
    await context.send_notification(ToolListChangedNotification())
    return "Extended."


server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
