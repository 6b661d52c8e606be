import asyncio
import subprocess
from typing import Any

from tenon_sdk import AsyncContext, Context, Plugin

plugin = Plugin("py", version="1.0.0")


@plugin.activate
def activate(context: Context) -> None:
    # A process that only the daemon will end.
    subprocess.Popen(["sleep", "3600"])


@plugin.tool
async def echo(key: str) -> dict[str, str]:
    return {"key": key}


@plugin.tool
async def slow(key: str, ms: int, context: AsyncContext) -> dict[str, str]:
    context.progress(0, 1)
    await asyncio.sleep(ms / 1000)
    return {"key": key}


@plugin.tool
def relay(key: str, to: str, context: Context) -> dict[str, Any]:
    return context.call(to, {"key": key})


@plugin.tool
def remember(key: str, context: Context) -> dict[str, str | None]:
    return {"key": key, "id": context.note(key)}


plugin.serve()
