"""The client driver. ../README.md has its protocol."""

import asyncio
import json
import sys
from typing import Any

from members import invoke_member
from pydantic_core import to_json

from tenon_sdk import AsyncClient, Cancellation, TenonError


def say(**line: object) -> None:
    sys.stdout.buffer.write(to_json(line) + b"\n")
    sys.stdout.buffer.flush()


class Driver:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._calls: dict[int, Cancellation] = {}

    async def answer(self, id: int, op: str, **request: Any) -> None:
        try:
            say(id=id, value=await getattr(self, op)(id, **request))
        except TenonError as error:
            say(id=id, error=vars(error))
        finally:
            self._calls.pop(id, None)

    async def call(self, id: int, progress: bool = False, **request: Any) -> str:
        self._calls[id] = Cancellation()
        on_progress = (lambda report: say(id=id, progress=report)) if progress else None
        return await self._client.call_json(cancellation=self._calls[id], on_progress=on_progress, **request)

    async def cancel(self, _id: int, target: int) -> None:
        if target in self._calls:
            self._calls[target].cancel()

    async def invoke(self, _id: int, member: str, args: dict[str, Any] | None = None) -> object:
        return await invoke_member(self._client, member, args or {})

    async def await_tool(self, _id: int, tool: str) -> None:
        async for tools in self._client.watch_tools():
            if any(each.id == tool for each in tools):
                return


async def main() -> None:
    async with AsyncClient() as client:
        driver = Driver(client)
        running: set[asyncio.Task[None]] = set()
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            task = asyncio.create_task(driver.answer(**json.loads(line)))
            running.add(task)
            task.add_done_callback(running.discard)


asyncio.run(main())
