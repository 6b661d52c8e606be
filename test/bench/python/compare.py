"""The Python SDK through the broker, against the official MCP SDK over stdio."""

import asyncio
import json
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from mcp import ClientSession, StdioServerParameters, stdio_client

from tenon_sdk import AsyncClient
from tenon_sdk.testing import start_plugin

ROUNDS = 3
INPUT = {"text": "x" * 89}
TOOL = str(Path(__file__).with_name("echo_tool.py"))


async def calls_per_second(call, in_flight):
    async def caller():
        calls = 0
        while perf_counter() < start + 0.5:
            assert await call() == INPUT
            calls += 1
        return calls

    start = perf_counter()
    return sum(await asyncio.gather(*(caller() for _ in range(in_flight)))) / (perf_counter() - start)


async def compare(address):
    server = StdioServerParameters(command=sys.executable, args=[TOOL, "mcp"])
    async with AsyncClient(address) as tenon, stdio_client(server) as pipes, ClientSession(*pipes) as mcp:
        await mcp.initialize()

        async def call_mcp(tool):
            return (await mcp.call_tool(tool, INPUT)).structured_content

        print(f"\n{'Handler':8}{'In flight':>10}{'MCP calls/s':>13}{'Tenon calls/s':>15}{'Ratio':>7}")
        for tool in ("plain", "awaited"):
            contenders = [partial(call_mcp, tool), partial(tenon.call, f"echo.{tool}", INPUT)]
            for in_flight in (1, 64):
                rounds = [
                    [await calls_per_second(call, in_flight) for call in contenders]
                    for _ in range(ROUNDS + 1)
                ]
                theirs, ours = map(median, zip(*rounds[1:], strict=True))
                print(f"{tool:8}{in_flight:10}{theirs:13,.0f}{ours:15,.0f}{ours / theirs:7.1f}")


with TemporaryDirectory() as folder:
    manifest = {"name": "echo", "command": [sys.executable, TOOL, "tenon"]}
    Path(folder, "plugin.yaml").write_text(json.dumps(manifest))
    with start_plugin(folder) as running:
        asyncio.run(compare(running.address))
