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
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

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
