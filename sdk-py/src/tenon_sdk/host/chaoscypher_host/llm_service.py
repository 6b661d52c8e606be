"""Queued chats, as a Chaos Cypher tool asks for them."""

from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

from tenon_sdk.services.link import Awaited
from tenon_sdk.services.llm import Llm, Prompt
from tenon_sdk.services.operations import Operations


class LlmService:
    def __init__(self, llm: Llm[Awaited], operations: Operations[Awaited], settings: SimpleNamespace) -> None:
        self._llm = llm
        self._operations = operations
        self.settings = settings

    async def queue_operation(
        self,
        task_type: str,
        operation_name: str,
        messages: Prompt,
        temperature: float | None = None,
        max_tokens: int | None = None,
        priority: int | None = None,
        *,
        thinking_mode: str | None = None,
        **_engine_options: object,
    ) -> str:
        """`metadata` and any further keyword are for Chaos Cypher's own queue, and reach no model."""
        return await self._llm.queue_operation(
            task_type,
            operation_name,
            messages,
            temperature,
            max_tokens,
            priority,
            thinking_mode=thinking_mode,
        )

    async def wait_for_result(self, task_id: str, timeout: float | None = None) -> dict[str, Any]:
        result = await self._llm.wait_for_result(task_id, timeout)
        return asdict(result) | {"tokens_used": result.usage.total_tokens}

    async def get_task_status(self, task_id: str) -> dict[str, Any]:
        task = await self._operations.get(task_id)
        error = task.failure.message if task.failure else None
        return {"task_id": task.id, "status": task.state, "attempts": task.attempts, "error": error}

    async def cancel_task(self, task_id: str) -> bool:
        """False when it had succeeded or failed already."""
        await self._operations.cancel(task_id)
        return (await self._operations.wait(task_id)).state == "cancelled"
