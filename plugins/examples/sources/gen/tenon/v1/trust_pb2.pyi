import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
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
