"""A plugin on the sources example's protocol module, with tools that show how that module behaves."""

import asyncio
import json

from tenon.v1 import plugin_pb2 as pb
from tenon.v1.tools_pb2 import Progress, ToolDefinition

from plugin import Call, JsonObject, Plugin, Tool
from protocol import serve

ECHO_SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}, "unit": {"default": "m"}}}


async def echo(arguments: JsonObject, call: Call) -> JsonObject:
    return arguments


async def wait(arguments: JsonObject, call: Call) -> JsonObject:
    call.report(Progress(message="waiting"))
    return await asyncio.Future()


async def divide(arguments: JsonObject, call: Call) -> JsonObject:
    return {"quotient": 1 / arguments["by"]}


class Mirror(Plugin):
    def deactivate(self) -> None:
        print("deactivated")


TOOLS = [
    Tool(ToolDefinition(name="echo", input_schema_json=json.dumps(ECHO_SCHEMA)), echo),
    Tool(ToolDefinition(name="wait"), wait),
    Tool(ToolDefinition(name="divide"), divide),
]

serve(pb.Hello(name="mirror", version="1.0.0"), lambda context: Mirror(context, TOOLS, max_concurrency=1))
