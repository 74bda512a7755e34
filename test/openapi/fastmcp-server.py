"""Serves an OpenAPI document over stdio with FastMCP's from_openapi: fastmcp-server.py DOCUMENT SERVICE_URL"""

import json
import sys

import httpx
from fastmcp import FastMCP

document, url = sys.argv[1:]
with open(document, encoding="utf-8") as file:
    spec = json.load(file)
spec["servers"] = [{"url": url}]
# Only the requests are judged, so the replies' schemas would just slow the trial down.
server = FastMCP.from_openapi(spec, client=httpx.AsyncClient(base_url=url), validate_output=False)
server.run(show_banner=False)
