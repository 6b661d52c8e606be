"""One tool, plain and async, served by the MCP SDK if the argument is mcp, and else by Tenon's."""

import sys

from typing_extensions import TypedDict

if sys.argv[1:] == ["mcp"]:
    from mcp.server import MCPServer

    server = MCPServer("echo", log_level="ERROR")
    declare, serve = server.tool(), server.run
else:
    from tenon_sdk import Plugin

    plugin = Plugin("python", version="1.0.0")
    declare, serve = plugin.tool, plugin.serve


class Item(TypedDict):
    id: int
    tags: list[str]
    text: str


@declare
def plain(id: int, tags: list[str], text: str) -> Item:
    return {"id": id, "tags": tags, "text": text}


@declare
async def awaited(id: int, tags: list[str], text: str) -> Item:
    return {"id": id, "tags": tags, "text": text}


serve()
