"""A FastMCP server with its own sign-in, which lets anyone in. Its one argument is the port."""

import sys

from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions

port = int(sys.argv[1])
auth = InMemoryOAuthProvider(
    base_url=f"http://127.0.0.1:{port}",
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
server = FastMCP("notes", auth=auth)


@server.tool
def expire_tokens() -> str:
    """Makes every access token invalid, so that the next call has to refresh."""
    auth.access_tokens.clear()
    return f"{len(auth.refresh_tokens)} connected"


server.run(transport="http", host="127.0.0.1", port=port, show_banner=False, log_level="warning")
