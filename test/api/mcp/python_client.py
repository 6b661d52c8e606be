"""The official Python client, driven by lines of JSON. See clients.ts."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def say(**message: Any) -> None:
    print(json.dumps(message), flush=True)


async def answer(client: Client, request: dict[str, Any]) -> None:
    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        say(id=request["id"], progress={"progress": progress, "total": total, "message": message})

    try:
        if request["method"] == "list":
            result = await client.list_tools()
        elif request["method"] == "read":
            result = await client.read_resource(request["uri"])
        else:
            result = await client.call_tool(request["name"], request["input"], progress_callback=on_progress)
        say(id=request["id"], result=result.model_dump(mode="json", by_alias=True, exclude_none=True))
    except Exception as error:
        say(id=request["id"], error={"code": getattr(error, "code", None), "message": str(error)})


async def on_message(message: Any) -> None:
    if getattr(message, "method", None) == "notifications/tools/list_changed":
        say(changed=True)


async def relay(changes: Any) -> None:
    async for _ in changes:
        say(changed=True)


async def main(target: dict[str, Any], mode: str) -> None:
    async with AsyncExitStack() as stack:
        if "url" in target:
            http = await stack.enter_async_context(
                httpx2.AsyncClient(headers=target["headers"], timeout=None, trust_env=False)
            )
            server = streamable_http_client(target["url"], http_client=http)
        else:
            server = StdioServerParameters(**target)
        client = await stack.enter_async_context(Client(server, mode=mode, message_handler=on_message))
        tasks: dict[int, asyncio.Task[None]] = {}
        if mode != "legacy":
            changes = await stack.enter_async_context(client.listen(tools_list_changed=True))
            tasks[-1] = asyncio.create_task(relay(changes))
        say(id=0, result=client.protocol_version)
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            if request["method"] == "cancel":
                tasks[request["id"]].cancel()
            else:
                tasks[request["id"]] = asyncio.create_task(answer(client, request))
        for task in tasks.values():
            task.cancel()


asyncio.run(main(json.loads(sys.argv[1]), sys.argv[2]))
