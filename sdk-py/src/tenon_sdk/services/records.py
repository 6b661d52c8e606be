"""What reads give: plain data, which a tool can return as it is."""

from dataclasses import dataclass, field, fields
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
    thread: str | None = None
    occurred_at: datetime | None = None
    """None unless its writer said when it happened."""
    supersedes: list[str] = field(default_factory=list)
    """The ids of the memories that it corrects."""
    superseded_by: list[str] = field(default_factory=list)
    """The corrections that took effect. With any, it is left out of search and working memory."""
    disputed_by: list[str] = field(default_factory=list)
    """The corrections that wait for its source or the operator to settle them."""
    suspect: bool = False
    """It rests on a source that is now distrusted, or was written after reading from one."""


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
    similarity: float | None = None
    """The cosine similarity to the query, where the memory was found by its vector."""
    count: int = 1
    """How many identical memories this one stands for, itself included."""
    corrections: list[Memory] = field(default_factory=list)
    """The memories that dispute it."""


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
    for name in (each.name for each in fields(shape)):  # type: ignore[arg-type]
        for message in messages:
            if name in given:
                break
            if name in message.DESCRIPTOR.fields_by_name:
                given[name] = read_field(message, name)
            elif (as_text := f"{name}_json") in message.DESCRIPTOR.fields_by_name:
                given[name] = parse_object(getattr(message, as_text))
    return shape(**given)


def to_memory(memory: pb.Memory) -> Any:
    """Of the class of its kind."""
    kind: Any = memory.record.WhichOneof("kind")
    return to_record(_KINDS[kind], getattr(memory.record, kind), memory.record, memory)


def to_match(match: pb.MemoryMatch) -> MemoryMatch:
    corrections = [to_memory(each) for each in match.corrections]
    # An older broker sends no count.
    count = match.count or 1
    return to_record(MemoryMatch, match, memory=to_memory(match.memory), count=count, corrections=corrections)


def read_field(message: Message, name: str) -> Any:
    descriptor, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if descriptor.is_repeated:
        return list(value)
    if descriptor.has_presence and not message.HasField(name):
        return None
    return value.ToDatetime(timezone.utc) if isinstance(value, Timestamp) else value
