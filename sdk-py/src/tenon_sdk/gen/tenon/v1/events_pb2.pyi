import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Event(_message.Message):
    __slots__ = ("cursor", "type", "source", "stack_id", "time", "data_json")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_JSON_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    type: str
    source: str
    stack_id: str
    time: _timestamp_pb2.Timestamp
    data_json: str
    def __init__(self, cursor: _Optional[str] = ..., type: _Optional[str] = ..., source: _Optional[str] = ..., stack_id: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., data_json: _Optional[str] = ...) -> None: ...

class ReadEventsRequest(_message.Message):
    __slots__ = ("after", "last", "follow", "types", "stack_id", "include_distrusted")
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    after: str
    last: int
    follow: bool
    types: _containers.RepeatedScalarFieldContainer[str]
    stack_id: str
    include_distrusted: bool
    def __init__(self, after: _Optional[str] = ..., last: _Optional[int] = ..., follow: _Optional[bool] = ..., types: _Optional[_Iterable[str]] = ..., stack_id: _Optional[str] = ..., include_distrusted: _Optional[bool] = ...) -> None: ...

class EventBatch(_message.Message):
    __slots__ = ("events", "cursor", "missed")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    cursor: str
    missed: bool
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., cursor: _Optional[str] = ..., missed: _Optional[bool] = ...) -> None: ...

class EmitEventRequest(_message.Message):
    __slots__ = ("name", "data_json", "stack_id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_JSON_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    data_json: str
    stack_id: str
    def __init__(self, name: _Optional[str] = ..., data_json: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class EmitEventResponse(_message.Message):
    __slots__ = ("type", "cursor")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    type: str
    cursor: str
    def __init__(self, type: _Optional[str] = ..., cursor: _Optional[str] = ...) -> None: ...
