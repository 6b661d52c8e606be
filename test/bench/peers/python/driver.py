"""The drivers in Python, as in ../driver.ts. The arguments are the client, mcp or tenon, and the tool."""

import asyncio
import json
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

from mcp import ClientSession, StdioServerParameters, stdio_client

from tenon_sdk import AsyncClient


async def run(echo, job):
    async def caller():
        while (sent := perf_counter()) < start + job["seconds"]:
            await echo(job["input"])
            latencies.append(round((perf_counter() - sent) * 1e6))

    answer = await echo(job["input"])
    latencies = []
    start = perf_counter()
    await asyncio.gather(*(caller() for _ in range(job["inFlight"])))
    return {"answer": answer, "latenciesUs": latencies, "seconds": perf_counter() - start}


async def drive(echo):
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await run(echo, json.loads(line))), flush=True)


async def drive_tenon(tool):
    async with AsyncClient() as tenon:
        await drive(partial(tenon.call, f"python.{tool}"))


async def drive_mcp(tool):
    async def echo(value):
        return (await session.call_tool(tool, value)).structured_content

    server = StdioServerParameters(
        command=sys.executable, args=[str(Path(__file__).with_name("echo.py")), "mcp"]
    )
    async with stdio_client(server) as pipes, ClientSession(*pipes) as session:
        await session.initialize()
        await drive(echo)


asyncio.run({"mcp": drive_mcp, "tenon": drive_tenon}[sys.argv[1]](sys.argv[2]))
