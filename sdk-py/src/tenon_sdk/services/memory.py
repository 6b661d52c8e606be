from collections.abc import AsyncGenerator, Sequence
from datetime import datetime
from typing import Literal

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import memory_pb2 as pb
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import (
    Goal,
    GoalStatus,
    Memory,
    MemoryKind,
    MissingPart,
    Relationship,
    WorkingMemory,
    to_memory,
    to_record,
)
from tenon_sdk.wire.channel import Rpc, build

LOAD = Rpc("MemoryService/LoadMemory", pb.LoadMemoryResponse)
GET = Rpc("MemoryService/GetMemory", pb.GetMemoryResponse)
LIST = Rpc("MemoryService/ListMemories", pb.ListMemoriesResponse)
RELATIONSHIPS = Rpc("MemoryService/GetRelationships", pb.GetRelationshipsResponse)
GOALS = Rpc("MemoryService/GetGoals", pb.GetGoalsResponse)
SET_GOAL_STATUS = Rpc("MemoryService/SetGoalStatus", pb.SetGoalStatusResponse)
FORGET = Rpc("MemoryService/ForgetMemories", pb.ForgetMemoriesResponse)
FORMATS = {"json": pb.LOAD_FORMAT_JSON, "markdown": pb.LOAD_FORMAT_MARKDOWN}


class StoredMemories(Service[Mode]):
    """Reads and changes what was written. `include_distrusted` is for the operator alone."""

    @member
    async def load(
        self,
        *,
        budget: int | None = None,
        format: Literal["json", "markdown"] = "json",
        stack_id: str | None = None,
    ) -> WorkingMemory:
        """The most useful memories and the plugins' parts that fit a budget of tokens, 8,000 by default."""
        if format not in FORMATS:
            raise TenonError(Code.INVALID_ARGUMENT, f'The format is "json" or "markdown", not "{format}"')
        request = build(pb.LoadMemoryRequest, budget=budget, format=FORMATS[format], stack_id=stack_id)
        loaded = await self._link.unary(LOAD, request)
        missing = [to_record(MissingPart, part) for part in loaded.missing_parts]
        return to_record(WorkingMemory, loaded, missing_parts=missing)

    @member
    async def get_memory(
        self, id: str, *, include_distrusted: bool = False, stack_id: str | None = None
    ) -> Memory | None:
        request = build(pb.GetMemoryRequest, id=id, include_distrusted=include_distrusted, stack_id=stack_id)
        found = await self._link.unary(GET, request)
        return to_memory(found.memory) if found.HasField("memory") else None

    @stream_member
    async def list_memories(
        self,
        *,
        record_types: Sequence[MemoryKind] | None = None,
        source: str | None = None,
        context: str | None = None,
        tag: str | None = None,
        thread: str | None = None,
        occurred_since: datetime | None = None,
        occurred_before: datetime | None = None,
        page_size: int | None = None,
        include_distrusted: bool = False,
        stack_id: str | None = None,
    ) -> AsyncGenerator[Memory, None]:
        """Newest first. Pages are fetched as the loop reaches them."""
        request = build(
            pb.ListMemoriesRequest,
            record_types=record_types,
            source=source,
            context=context,
            tag=tag,
            thread=thread,
            occurred_since=occurred_since,
            occurred_before=occurred_before,
            page_size=page_size,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        async for page in self._link.pages(LIST, request):
            for memory in page.memories:
                yield to_memory(memory)

    @member
    async def get_relationships(
        self,
        *,
        entity_id: str | None = None,
        entity_type: str | None = None,
        min_trust: float | None = None,
        stack_id: str | None = None,
    ) -> list[Relationship]:
        request = build(
            pb.GetRelationshipsRequest,
            entity_id=entity_id,
            entity_type=entity_type,
            min_trust=min_trust,
            stack_id=stack_id,
        )
        pages = self._link.pages(RELATIONSHIPS, request)
        return [to_memory(each) async for page in pages for each in page.relationships]

    @member
    async def get_goals(
        self, *, status: GoalStatus | None = None, context: str | None = None, stack_id: str | None = None
    ) -> list[Goal]:
        """Newest first."""
        request = build(pb.GetGoalsRequest, status=status, context=context, stack_id=stack_id)
        return [to_memory(each) async for page in self._link.pages(GOALS, request) for each in page.goals]

    @member
    async def set_goal_status(
        self, id: str, status: GoalStatus, *, stack_id: str | None = None
    ) -> Goal | None:
        """Only the goal's own source and the operator may. Gives None when there is no stack."""
        request = build(pb.SetGoalStatusRequest, id=id, status=status, stack_id=stack_id)
        changed = await self._link.unary(SET_GOAL_STATUS, request)
        return to_memory(changed.goal) if changed.HasField("goal") else None

    @member
    async def forget(self, ids: str | Sequence[str], *, stack_id: str | None = None) -> int:
        """Gives how many were forgotten. Anyone but the operator forgets only what they wrote."""
        request = build(
            pb.ForgetMemoriesRequest, ids=[ids] if isinstance(ids, str) else ids, stack_id=stack_id
        )
        return (await self._link.unary(FORGET, request)).count if request.ids else 0

    @member
    async def forget_source(self, source: str, *, stack_id: str | None = None) -> int:
        """Forgets all that a source, such as "plugin:shelf", wrote, and gives how many memories that was."""
        request = build(pb.ForgetMemoriesRequest, source=source, stack_id=stack_id)
        return (await self._link.unary(FORGET, request)).count
