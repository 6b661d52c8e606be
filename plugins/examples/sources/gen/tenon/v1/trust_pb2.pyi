import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from tenon.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TrustAssessment(_message.Message):
    __slots__ = ("id", "entity", "domain", "score", "evidence", "source", "updated_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    entity: str
    domain: str
    score: float
    evidence: str
    source: str
    updated_at: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., entity: _Optional[str] = ..., domain: _Optional[str] = ..., score: _Optional[float] = ..., evidence: _Optional[str] = ..., source: _Optional[str] = ..., updated_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class SetTrustRequest(_message.Message):
    __slots__ = ("entity", "domain", "score", "evidence", "stack_id")
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    entity: str
    domain: str
    score: float
    evidence: str
    stack_id: str
    def __init__(self, entity: _Optional[str] = ..., domain: _Optional[str] = ..., score: _Optional[float] = ..., evidence: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class SetTrustResponse(_message.Message):
    __slots__ = ("id", "warnings")
    ID_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    id: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class GetTrustRequest(_message.Message):
    __slots__ = ("entity", "domain", "stack_id")
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    entity: str
    domain: str
    stack_id: str
    def __init__(self, entity: _Optional[str] = ..., domain: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class GetTrustResponse(_message.Message):
    __slots__ = ("assessments",)
    ASSESSMENTS_FIELD_NUMBER: _ClassVar[int]
    assessments: _containers.RepeatedCompositeFieldContainer[TrustAssessment]
    def __init__(self, assessments: _Optional[_Iterable[_Union[TrustAssessment, _Mapping]]] = ...) -> None: ...

class GetTrustHistoryRequest(_message.Message):
    __slots__ = ("entity", "domain", "stack_id", "include_distrusted", "page_size", "page_token")
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entity: str
    domain: str
    stack_id: str
    include_distrusted: bool
    page_size: int
    page_token: str
    def __init__(self, entity: _Optional[str] = ..., domain: _Optional[str] = ..., stack_id: _Optional[str] = ..., include_distrusted: _Optional[bool] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetTrustHistoryResponse(_message.Message):
    __slots__ = ("assessments", "next_page_token")
    ASSESSMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    assessments: _containers.RepeatedCompositeFieldContainer[TrustAssessment]
    next_page_token: str
    def __init__(self, assessments: _Optional[_Iterable[_Union[TrustAssessment, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetTrustImpactRequest(_message.Message):
    __slots__ = ("source", "stack_id", "limit")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    source: str
    stack_id: str
    limit: int
    def __init__(self, source: _Optional[str] = ..., stack_id: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class GetTrustImpactResponse(_message.Message):
    __slots__ = ("stacks", "distrusted")
    STACKS_FIELD_NUMBER: _ClassVar[int]
    DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    stacks: _containers.RepeatedCompositeFieldContainer[TrustImpact]
    distrusted: bool
    def __init__(self, stacks: _Optional[_Iterable[_Union[TrustImpact, _Mapping]]] = ..., distrusted: _Optional[bool] = ...) -> None: ...

class TrustImpact(_message.Message):
    __slots__ = ("stack_id", "written", "derived", "suspect", "restored", "documents", "nodes", "edges")
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    stack_id: str
    written: AffectedMemories
    derived: AffectedMemories
    suspect: AffectedMemories
    restored: AffectedMemories
    documents: int
    nodes: int
    edges: int
    def __init__(self, stack_id: _Optional[str] = ..., written: _Optional[_Union[AffectedMemories, _Mapping]] = ..., derived: _Optional[_Union[AffectedMemories, _Mapping]] = ..., suspect: _Optional[_Union[AffectedMemories, _Mapping]] = ..., restored: _Optional[_Union[AffectedMemories, _Mapping]] = ..., documents: _Optional[int] = ..., nodes: _Optional[int] = ..., edges: _Optional[int] = ...) -> None: ...

class AffectedMemories(_message.Message):
    __slots__ = ("count", "examples")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    count: int
    examples: _containers.RepeatedCompositeFieldContainer[_memory_pb2.MemorySummary]
    def __init__(self, count: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[_memory_pb2.MemorySummary, _Mapping]]] = ...) -> None: ...

class ListTrustSuggestionsRequest(_message.Message):
    __slots__ = ("sources",)
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sources: _Optional[_Iterable[str]] = ...) -> None: ...

class ListTrustSuggestionsResponse(_message.Message):
    __slots__ = ("suggestions",)
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    suggestions: _containers.RepeatedCompositeFieldContainer[TrustSuggestion]
    def __init__(self, suggestions: _Optional[_Iterable[_Union[TrustSuggestion, _Mapping]]] = ...) -> None: ...

class TrustSuggestion(_message.Message):
    __slots__ = ("source", "domain", "current", "suggested", "written", "corrected", "approved", "denied", "evidence")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    SUGGESTED_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    DENIED_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    source: str
    domain: str
    current: float
    suggested: float
    written: int
    corrected: int
    approved: int
    denied: int
    evidence: str
    def __init__(self, source: _Optional[str] = ..., domain: _Optional[str] = ..., current: _Optional[float] = ..., suggested: _Optional[float] = ..., written: _Optional[int] = ..., corrected: _Optional[int] = ..., approved: _Optional[int] = ..., denied: _Optional[int] = ..., evidence: _Optional[str] = ...) -> None: ...

class ListSourcesRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSourcesResponse(_message.Message):
    __slots__ = ("sources", "next_page_token")
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedCompositeFieldContainer[SourceScores]
    next_page_token: str
    def __init__(self, sources: _Optional[_Iterable[_Union[SourceScores, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SourceScores(_message.Message):
    __slots__ = ("source", "scores", "distrusted")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    source: str
    scores: _containers.ScalarMap[str, float]
    distrusted: bool
    def __init__(self, source: _Optional[str] = ..., scores: _Optional[_Mapping[str, float]] = ..., distrusted: _Optional[bool] = ...) -> None: ...
