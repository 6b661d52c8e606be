"""What reads give: plain data, which a tool can return as it is."""

from dataclasses import dataclass, fields
from datetime import datetime, timezone
from typing import Any, Literal, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tenon_sdk.gen.tenon.v1 import memory_pb2 as pb
from tenon_sdk.jsontext import parse_object

MemoryKind = Literal["episode", "belief", "value", "goal", "note", "relationship", "raw"]
GoalStatus = Literal["active", "paused", "completed"]
Record = TypeVar("Record")


@dataclass(frozen=True, kw_only=True)
class _Stored:
    id: str
    source: str
    """`plugin:<name>`, `client:<name>` or `operator`."""
    created_at: datetime
    tags: list[str]
    context: str | None
    derived_from: list[str]


@dataclass(frozen=True, kw_only=True)
class Episode(_Stored):
    kind: Literal["episode"] = "episode"
    objective: str
    outcome: str
    lessons: list[str]
    repeat: list[str]
    avoid: list[str]


@dataclass(frozen=True, kw_only=True)
class Belief(_Stored):
    kind: Literal["belief"] = "belief"
    statement: str
    belief_type: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Value(_Stored):
    kind: Literal["value"] = "value"
    name: str
    statement: str
    priority: int


@dataclass(frozen=True, kw_only=True)
class Goal(_Stored):
    kind: Literal["goal"] = "goal"
    title: str
    description: str | None
    goal_type: str
    priority: str
    status: GoalStatus


@dataclass(frozen=True, kw_only=True)
class Note(_Stored):
    kind: Literal["note"] = "note"
    content: str
    note_type: str


@dataclass(frozen=True, kw_only=True)
class Relationship(_Stored):
    kind: Literal["relationship"] = "relationship"
    other_entity_id: str
    trust_level: float
    interaction_type: str | None
    notes: str | None
    entity_type: str | None
    interaction_count: int
    contributors: list[str]
    """All who wrote it, earliest first."""
    updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class Raw(_Stored):
    kind: Literal["raw"] = "raw"
    content: str


Memory = Episode | Belief | Value | Goal | Note | Relationship | Raw
_KINDS = {each.kind: each for each in (Episode, Belief, Value, Goal, Note, Relationship, Raw)}


@dataclass(frozen=True)
class MemoryMatch:
    memory: Memory
    content: str
    """The memory's main text."""
    score: float


@dataclass(frozen=True)
class TrustAssessment:
    id: str
    entity: str
    domain: str
    score: float
    evidence: str | None
    source: str
    updated_at: datetime


@dataclass(frozen=True)
class MissingPart:
    plugin: str
    reason: str
    message: str


@dataclass(frozen=True)
class WorkingMemory:
    text: str
    """All of it, in the format asked for."""
    budget: int
    used_tokens: int
    more: list[str]
    """The groups, such as "beliefs", that have more memories than fit."""
    missing_parts: list[MissingPart]
    stack_id: str | None


def to_record(shape: type[Record], *messages: Message, **given: object) -> Record:
    """A dataclass, with each field that is not given taken from the first message that has it.

    A message's `NAME_json` is parsed into the field `NAME`.
    """
    for field in fields(shape):  # type: ignore[arg-type]
        for message in messages:
            if field.name in given:
                break
            if field.name in message.DESCRIPTOR.fields_by_name:
                given[field.name] = read_field(message, field.name)
            elif (as_text := f"{field.name}_json") in message.DESCRIPTOR.fields_by_name:
                given[field.name] = parse_object(getattr(message, as_text))
    return shape(**given)


def to_memory(memory: pb.Memory) -> Any:
    """Of the class of its kind."""
    kind: Any = memory.record.WhichOneof("kind")
    return to_record(_KINDS[kind], getattr(memory.record, kind), memory.record, memory)


def read_field(message: Message, name: str) -> Any:
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if field.is_repeated:
        return list(value)
    if field.has_presence and not message.HasField(name):
        return None
    return value.ToDatetime(timezone.utc) if isinstance(value, Timestamp) else value
