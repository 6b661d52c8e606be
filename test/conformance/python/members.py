"""The members that the plugin's context and the client share. Most have the same name in the SDK."""

from collections.abc import AsyncIterator
from datetime import datetime
from operator import attrgetter
from typing import Any

from tenon_sdk import AsyncClient, AsyncContext, Binary

TIMES = {"occurred_at", "occurred_since", "occurred_before"}


async def invoke_member(services: AsyncClient | AsyncContext, member: str, args: dict[str, Any]) -> object:
    match member:
        case "tools.call":
            return await services.call(**args)
        case "tools.call_binary":
            parts = [{"data": Binary(text.encode())} for text in args["texts"]]
            output = await services.call_binary(args["tool"], {"parts": parts})
            return [part["data"].decode() for part in output["parts"]]
        case "tools.list":
            return [tool.id for tool in await services.list_tools(**args)]
    # Before Python 3.11, fromisoformat takes no Z.
    times = {name: datetime.fromisoformat(args[name].replace("Z", "+00:00")) for name in args.keys() & TIMES}
    result = attrgetter(member)(services)(**args | times)
    return [item async for item in result] if isinstance(result, AsyncIterator) else await result
