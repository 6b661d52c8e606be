"""The members that the plugin's context and the client share. Most have the same name in the SDK."""

from typing import Any

from tenon_sdk import AsyncClient, AsyncContext


async def invoke_member(services: AsyncClient | AsyncContext, member: str, args: dict[str, Any]) -> object:
    match member:
        case "tools.call":
            return await services.call(**args)
        case "tools.list":
            return [tool.id for tool in await services.list_tools(**args)]
        case "list_memories":
            return [memory async for memory in services.list_memories(**args)]
    return await getattr(services, member)(**args)
