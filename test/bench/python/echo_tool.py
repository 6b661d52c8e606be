"""One tool, plain and async, served by whichever SDK the argument names."""

import sys

if sys.argv[1] == "mcp":
    from mcp.server import MCPServer

    server = MCPServer("echo", log_level="ERROR")
    declare, serve = server.tool(), server.run
else:
    from tenon_sdk import Plugin

    plugin = Plugin("echo", version="1.0.0")
    declare, serve = plugin.tool, plugin.serve


@declare
def plain(text: str) -> dict[str, str]:
    return {"text": text}


@declare
async def awaited(text: str) -> dict[str, str]:
    return {"text": text}


serve()
