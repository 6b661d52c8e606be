from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, TypedDict

from google.protobuf.message import Message
from typing_extensions import Unpack

from tenon_sdk.gen.tenon.v1 import memory_pb2 as pb
from tenon_sdk.services.link import Blocking
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.services.records import GoalStatus
from tenon_sdk.services.write_batches import WriteBatches, write_records
from tenon_sdk.wire.channel import build


class WriteOptions(TypedDict, total=False):
    tags: Sequence[str] | None
    context: str | None
    """A free label, such as a project's name, that reads can filter by."""
    derived_from: Sequence[str] | None
    """The ids of the memories that this one rests on."""
    thread: str | None
    """A conversation or any other series, in the order of writing."""
    occurred_at: datetime | None
    """When it happened, if that is not now. A naive one is local time."""
    supersedes: Sequence[str] | None
    """The ids of the memories that this one corrects."""
    stack_id: str | None
    """By default, the stack of the call being handled, else the active one."""


class MemoryWrites(Service[Mode]):
    """Each gives the id of what was written, or None when there is no stack to write to.

    The broker's warnings about a write go to the logger `tenon.memory`.
    """

    @member
    async def episode(
        self,
        objective: str,
        outcome: str,
        *,
        lessons: Sequence[str] | None = None,
        repeat: Sequence[str] | None = None,
        avoid: Sequence[str] | None = None,
        **options: Unpack[WriteOptions],
    ) -> str | None:
        episode = build(
            pb.Episode, objective=objective, outcome=outcome, lessons=lessons, repeat=repeat, avoid=avoid
        )
        return await self._write(options, episode=episode)

    @member
    async def belief(
        self,
        statement: str,
        *,
        belief_type: str | None = None,
        confidence: float | None = None,
        **options: Unpack[WriteOptions],
    ) -> str | None:
        """`confidence` is from 0 to 1, and 0.8 by default."""
        belief = build(pb.Belief, statement=statement, belief_type=belief_type, confidence=confidence)
        return await self._write(options, belief=belief)

    @member
    async def value(
        self, name: str, statement: str, *, priority: int | None = None, **options: Unpack[WriteOptions]
    ) -> str | None:
        """`priority` is from 0 to 100, and 50 by default."""
        value = build(pb.CoreValue, name=name, statement=statement, priority=priority)
        return await self._write(options, value=value)

    @member
    async def goal(
        self,
        title: str,
        *,
        description: str | None = None,
        goal_type: str | None = None,
        priority: Literal["low", "medium", "high"] | None = None,
        status: GoalStatus | None = None,
        **options: Unpack[WriteOptions],
    ) -> str | None:
        goal = build(
            pb.Goal,
            title=title,
            description=description,
            goal_type=goal_type,
            priority=priority,
            status=status,
        )
        return await self._write(options, goal=goal)

    @member
    async def note(
        self, content: str, *, note_type: str | None = None, **options: Unpack[WriteOptions]
    ) -> str | None:
        return await self._write(options, note=build(pb.Note, content=content, note_type=note_type))

    @member
    async def relationship(
        self,
        other_entity_id: str,
        *,
        trust_level: float | None = None,
        interaction_type: str | None = None,
        notes: str | None = None,
        entity_type: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> str | None:
        """There is one for each entity. Writing it again changes only the fields given."""
        relationship = build(
            pb.Relationship,
            other_entity_id=other_entity_id,
            trust_level=trust_level,
            interaction_type=interaction_type,
            notes=notes,
            entity_type=entity_type,
        )
        return await self._write(options, relationship=relationship)

    @member
    async def raw(self, content: str, **options: Unpack[WriteOptions]) -> str | None:
        return await self._write(options, raw=build(pb.Raw, content=content))

    async def _write(self, options: WriteOptions, **kind: Message) -> str | None:
        if unknown := options.keys() - WriteOptions.__optional_keys__:
            raise TypeError(f"{next(iter(kind))}() got an unexpected keyword argument {min(unknown)!r}")
        stack_id = options.pop("stack_id", None)
        record = build(pb.MemoryRecord, **kind, **options)
        if isinstance(self._link, Blocking):
            return (await write_records(self._link, [record], stack_id))[0]
        return await self._batches.write(record, stack_id)

    @cached_property
    def _batches(self) -> WriteBatches:
        return WriteBatches(self._link)
