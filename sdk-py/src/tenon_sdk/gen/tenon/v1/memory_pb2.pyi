import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LoadFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOAD_FORMAT_UNSPECIFIED: _ClassVar[LoadFormat]
    LOAD_FORMAT_JSON: _ClassVar[LoadFormat]
    LOAD_FORMAT_MARKDOWN: _ClassVar[LoadFormat]
LOAD_FORMAT_UNSPECIFIED: LoadFormat
LOAD_FORMAT_JSON: LoadFormat
LOAD_FORMAT_MARKDOWN: LoadFormat

class MemoryRecord(_message.Message):
    __slots__ = ("episode", "belief", "value", "goal", "note", "relationship", "raw", "tags", "context", "derived_from", "thread", "occurred_at", "supersedes")
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    BELIEF_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    RELATIONSHIP_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FROM_FIELD_NUMBER: _ClassVar[int]
    THREAD_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDES_FIELD_NUMBER: _ClassVar[int]
    episode: Episode
    belief: Belief
    value: CoreValue
    goal: Goal
    note: Note
    relationship: Relationship
    raw: Raw
    tags: _containers.RepeatedScalarFieldContainer[str]
    context: str
    derived_from: _containers.RepeatedScalarFieldContainer[str]
    thread: str
    occurred_at: _timestamp_pb2.Timestamp
    supersedes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, episode: _Optional[_Union[Episode, _Mapping]] = ..., belief: _Optional[_Union[Belief, _Mapping]] = ..., value: _Optional[_Union[CoreValue, _Mapping]] = ..., goal: _Optional[_Union[Goal, _Mapping]] = ..., note: _Optional[_Union[Note, _Mapping]] = ..., relationship: _Optional[_Union[Relationship, _Mapping]] = ..., raw: _Optional[_Union[Raw, _Mapping]] = ..., tags: _Optional[_Iterable[str]] = ..., context: _Optional[str] = ..., derived_from: _Optional[_Iterable[str]] = ..., thread: _Optional[str] = ..., occurred_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., supersedes: _Optional[_Iterable[str]] = ...) -> None: ...

class Memory(_message.Message):
    __slots__ = ("id", "source", "created_at", "record", "updated_at", "interaction_count", "contributors", "superseded_by", "disputed_by", "suspect")
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    INTERACTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTORS_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDED_BY_FIELD_NUMBER: _ClassVar[int]
    DISPUTED_BY_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    id: str
    source: str
    created_at: _timestamp_pb2.Timestamp
    record: MemoryRecord
    updated_at: _timestamp_pb2.Timestamp
    interaction_count: int
    contributors: _containers.RepeatedScalarFieldContainer[str]
    superseded_by: _containers.RepeatedScalarFieldContainer[str]
    disputed_by: _containers.RepeatedScalarFieldContainer[str]
    suspect: bool
    def __init__(self, id: _Optional[str] = ..., source: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., record: _Optional[_Union[MemoryRecord, _Mapping]] = ..., updated_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., interaction_count: _Optional[int] = ..., contributors: _Optional[_Iterable[str]] = ..., superseded_by: _Optional[_Iterable[str]] = ..., disputed_by: _Optional[_Iterable[str]] = ..., suspect: _Optional[bool] = ...) -> None: ...

class Episode(_message.Message):
    __slots__ = ("objective", "outcome", "lessons", "repeat", "avoid")
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    LESSONS_FIELD_NUMBER: _ClassVar[int]
    REPEAT_FIELD_NUMBER: _ClassVar[int]
    AVOID_FIELD_NUMBER: _ClassVar[int]
    objective: str
    outcome: str
    lessons: _containers.RepeatedScalarFieldContainer[str]
    repeat: _containers.RepeatedScalarFieldContainer[str]
    avoid: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, objective: _Optional[str] = ..., outcome: _Optional[str] = ..., lessons: _Optional[_Iterable[str]] = ..., repeat: _Optional[_Iterable[str]] = ..., avoid: _Optional[_Iterable[str]] = ...) -> None: ...

class Belief(_message.Message):
    __slots__ = ("statement", "belief_type", "confidence")
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    BELIEF_TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    statement: str
    belief_type: str
    confidence: float
    def __init__(self, statement: _Optional[str] = ..., belief_type: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...

class CoreValue(_message.Message):
    __slots__ = ("name", "statement", "priority")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    name: str
    statement: str
    priority: int
    def __init__(self, name: _Optional[str] = ..., statement: _Optional[str] = ..., priority: _Optional[int] = ...) -> None: ...

class Goal(_message.Message):
    __slots__ = ("title", "description", "goal_type", "priority", "status")
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    GOAL_TYPE_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    title: str
    description: str
    goal_type: str
    priority: str
    status: str
    def __init__(self, title: _Optional[str] = ..., description: _Optional[str] = ..., goal_type: _Optional[str] = ..., priority: _Optional[str] = ..., status: _Optional[str] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ("content", "note_type")
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    NOTE_TYPE_FIELD_NUMBER: _ClassVar[int]
    content: str
    note_type: str
    def __init__(self, content: _Optional[str] = ..., note_type: _Optional[str] = ...) -> None: ...

class Relationship(_message.Message):
    __slots__ = ("other_entity_id", "trust_level", "interaction_type", "notes", "entity_type")
    OTHER_ENTITY_ID_FIELD_NUMBER: _ClassVar[int]
    TRUST_LEVEL_FIELD_NUMBER: _ClassVar[int]
    INTERACTION_TYPE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ENTITY_TYPE_FIELD_NUMBER: _ClassVar[int]
    other_entity_id: str
    trust_level: float
    interaction_type: str
    notes: str
    entity_type: str
    def __init__(self, other_entity_id: _Optional[str] = ..., trust_level: _Optional[float] = ..., interaction_type: _Optional[str] = ..., notes: _Optional[str] = ..., entity_type: _Optional[str] = ...) -> None: ...

class Raw(_message.Message):
    __slots__ = ("content",)
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    content: str
    def __init__(self, content: _Optional[str] = ...) -> None: ...

class WriteMemoriesRequest(_message.Message):
    __slots__ = ("records", "stack_id")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[MemoryRecord]
    stack_id: str
    def __init__(self, records: _Optional[_Iterable[_Union[MemoryRecord, _Mapping]]] = ..., stack_id: _Optional[str] = ...) -> None: ...

class WriteMemoriesResponse(_message.Message):
    __slots__ = ("ids", "warnings")
    IDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class SearchMemoriesRequest(_message.Message):
    __slots__ = ("query", "limit", "record_types", "context", "stack_id", "thread", "occurred_since", "occurred_before")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    RECORD_TYPES_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    THREAD_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_SINCE_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    query: str
    limit: int
    record_types: _containers.RepeatedScalarFieldContainer[str]
    context: str
    stack_id: str
    thread: str
    occurred_since: _timestamp_pb2.Timestamp
    occurred_before: _timestamp_pb2.Timestamp
    def __init__(self, query: _Optional[str] = ..., limit: _Optional[int] = ..., record_types: _Optional[_Iterable[str]] = ..., context: _Optional[str] = ..., stack_id: _Optional[str] = ..., thread: _Optional[str] = ..., occurred_since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., occurred_before: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class SearchMemoriesResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[MemoryMatch]
    def __init__(self, results: _Optional[_Iterable[_Union[MemoryMatch, _Mapping]]] = ...) -> None: ...

class MemoryMatch(_message.Message):
    __slots__ = ("memory", "content", "score", "similarity", "count", "corrections")
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CORRECTIONS_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    content: str
    score: float
    similarity: float
    count: int
    corrections: _containers.RepeatedCompositeFieldContainer[Memory]
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ..., content: _Optional[str] = ..., score: _Optional[float] = ..., similarity: _Optional[float] = ..., count: _Optional[int] = ..., corrections: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ...) -> None: ...

class GetMemoryRequest(_message.Message):
    __slots__ = ("id", "stack_id", "include_distrusted")
    ID_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    stack_id: str
    include_distrusted: bool
    def __init__(self, id: _Optional[str] = ..., stack_id: _Optional[str] = ..., include_distrusted: _Optional[bool] = ...) -> None: ...

class GetMemoryResponse(_message.Message):
    __slots__ = ("memory",)
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ...) -> None: ...

class ListMemoriesRequest(_message.Message):
    __slots__ = ("record_types", "source", "context", "tag", "include_distrusted", "stack_id", "page_size", "page_token", "thread", "occurred_since", "occurred_before", "suspect", "disputed")
    RECORD_TYPES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    THREAD_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_SINCE_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    DISPUTED_FIELD_NUMBER: _ClassVar[int]
    record_types: _containers.RepeatedScalarFieldContainer[str]
    source: str
    context: str
    tag: str
    include_distrusted: bool
    stack_id: str
    page_size: int
    page_token: str
    thread: str
    occurred_since: _timestamp_pb2.Timestamp
    occurred_before: _timestamp_pb2.Timestamp
    suspect: bool
    disputed: bool
    def __init__(self, record_types: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., context: _Optional[str] = ..., tag: _Optional[str] = ..., include_distrusted: _Optional[bool] = ..., stack_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., thread: _Optional[str] = ..., occurred_since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., occurred_before: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., suspect: _Optional[bool] = ..., disputed: _Optional[bool] = ...) -> None: ...

class ListMemoriesResponse(_message.Message):
    __slots__ = ("memories", "next_page_token")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[Memory]
    next_page_token: str
    def __init__(self, memories: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SetGoalStatusRequest(_message.Message):
    __slots__ = ("id", "status", "stack_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    status: str
    stack_id: str
    def __init__(self, id: _Optional[str] = ..., status: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class SetGoalStatusResponse(_message.Message):
    __slots__ = ("goal",)
    GOAL_FIELD_NUMBER: _ClassVar[int]
    goal: Memory
    def __init__(self, goal: _Optional[_Union[Memory, _Mapping]] = ...) -> None: ...

class ForgetMemoriesRequest(_message.Message):
    __slots__ = ("ids", "source", "stack_id")
    IDS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    source: str
    stack_id: str
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class ForgetMemoriesResponse(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class LoadMemoryRequest(_message.Message):
    __slots__ = ("budget", "stack_id", "format")
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    budget: int
    stack_id: str
    format: LoadFormat
    def __init__(self, budget: _Optional[int] = ..., stack_id: _Optional[str] = ..., format: _Optional[_Union[LoadFormat, str]] = ...) -> None: ...

class LoadMemoryResponse(_message.Message):
    __slots__ = ("text", "budget", "used_tokens", "more", "missing_parts", "stack_id")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    USED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    MISSING_PARTS_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    text: str
    budget: int
    used_tokens: int
    more: _containers.RepeatedScalarFieldContainer[str]
    missing_parts: _containers.RepeatedCompositeFieldContainer[MissingPart]
    stack_id: str
    def __init__(self, text: _Optional[str] = ..., budget: _Optional[int] = ..., used_tokens: _Optional[int] = ..., more: _Optional[_Iterable[str]] = ..., missing_parts: _Optional[_Iterable[_Union[MissingPart, _Mapping]]] = ..., stack_id: _Optional[str] = ...) -> None: ...

class MissingPart(_message.Message):
    __slots__ = ("plugin", "reason", "message")
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    plugin: str
    reason: str
    message: str
    def __init__(self, plugin: _Optional[str] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class GetRelationshipsRequest(_message.Message):
    __slots__ = ("entity_id", "entity_type", "min_trust", "stack_id", "page_size", "page_token")
    ENTITY_ID_FIELD_NUMBER: _ClassVar[int]
    ENTITY_TYPE_FIELD_NUMBER: _ClassVar[int]
    MIN_TRUST_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entity_id: str
    entity_type: str
    min_trust: float
    stack_id: str
    page_size: int
    page_token: str
    def __init__(self, entity_id: _Optional[str] = ..., entity_type: _Optional[str] = ..., min_trust: _Optional[float] = ..., stack_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetRelationshipsResponse(_message.Message):
    __slots__ = ("relationships", "next_page_token")
    RELATIONSHIPS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    relationships: _containers.RepeatedCompositeFieldContainer[Memory]
    next_page_token: str
    def __init__(self, relationships: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetGoalsRequest(_message.Message):
    __slots__ = ("status", "context", "stack_id", "page_size", "page_token")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    status: str
    context: str
    stack_id: str
    page_size: int
    page_token: str
    def __init__(self, status: _Optional[str] = ..., context: _Optional[str] = ..., stack_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetGoalsResponse(_message.Message):
    __slots__ = ("goals", "next_page_token")
    GOALS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    goals: _containers.RepeatedCompositeFieldContainer[Memory]
    next_page_token: str
    def __init__(self, goals: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SettleDisputeRequest(_message.Message):
    __slots__ = ("id", "correction_id", "decision", "stack_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    CORRECTION_ID_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    correction_id: str
    decision: str
    stack_id: str
    def __init__(self, id: _Optional[str] = ..., correction_id: _Optional[str] = ..., decision: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class SettleDisputeResponse(_message.Message):
    __slots__ = ("memory",)
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ...) -> None: ...

class ConfirmMemoriesRequest(_message.Message):
    __slots__ = ("ids", "stack_id")
    IDS_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    stack_id: str
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., stack_id: _Optional[str] = ...) -> None: ...

class ConfirmMemoriesResponse(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class GetLineageRequest(_message.Message):
    __slots__ = ("id", "stack_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    stack_id: str
    def __init__(self, id: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class GetLineageResponse(_message.Message):
    __slots__ = ("nodes", "truncated")
    NODES_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[LineageNode]
    truncated: bool
    def __init__(self, nodes: _Optional[_Iterable[_Union[LineageNode, _Mapping]]] = ..., truncated: _Optional[bool] = ...) -> None: ...

class LineageNode(_message.Message):
    __slots__ = ("memory", "inputs", "partial", "sources")
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    memory: MemorySummary
    inputs: _containers.RepeatedCompositeFieldContainer[LineageInput]
    partial: bool
    sources: _containers.RepeatedCompositeFieldContainer[LineageSource]
    def __init__(self, memory: _Optional[_Union[MemorySummary, _Mapping]] = ..., inputs: _Optional[_Iterable[_Union[LineageInput, _Mapping]]] = ..., partial: _Optional[bool] = ..., sources: _Optional[_Iterable[_Union[LineageSource, _Mapping]]] = ...) -> None: ...

class MemorySummary(_message.Message):
    __slots__ = ("id", "source", "kind", "content", "created_at", "hidden", "suspect", "superseded")
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDED_FIELD_NUMBER: _ClassVar[int]
    id: str
    source: str
    kind: str
    content: str
    created_at: _timestamp_pb2.Timestamp
    hidden: bool
    suspect: bool
    superseded: bool
    def __init__(self, id: _Optional[str] = ..., source: _Optional[str] = ..., kind: _Optional[str] = ..., content: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., hidden: _Optional[bool] = ..., suspect: _Optional[bool] = ..., superseded: _Optional[bool] = ...) -> None: ...

class LineageInput(_message.Message):
    __slots__ = ("relation", "kind", "id", "source")
    RELATION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    relation: str
    kind: str
    id: str
    source: str
    def __init__(self, relation: _Optional[str] = ..., kind: _Optional[str] = ..., id: _Optional[str] = ..., source: _Optional[str] = ...) -> None: ...

class LineageSource(_message.Message):
    __slots__ = ("source", "effect", "distrusted")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    source: str
    effect: str
    distrusted: bool
    def __init__(self, source: _Optional[str] = ..., effect: _Optional[str] = ..., distrusted: _Optional[bool] = ...) -> None: ...
