from tenon_sdk.gen.tenon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TrustRaises(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TRUST_RAISES_UNSPECIFIED: _ClassVar[TrustRaises]
    TRUST_RAISES_ACCEPT: _ClassVar[TrustRaises]
    TRUST_RAISES_DECLINE: _ClassVar[TrustRaises]
TRUST_RAISES_UNSPECIFIED: TrustRaises
TRUST_RAISES_ACCEPT: TrustRaises
TRUST_RAISES_DECLINE: TrustRaises

class ExportStackRequest(_message.Message):
    __slots__ = ("stack_id",)
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    stack_id: str
    def __init__(self, stack_id: _Optional[str] = ...) -> None: ...

class BackUpDatabaseRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BackUpHomeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FileChunk(_message.Message):
    __slots__ = ("data", "progress")
    DATA_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    progress: _tools_pb2.Progress
    def __init__(self, data: _Optional[bytes] = ..., progress: _Optional[_Union[_tools_pb2.Progress, _Mapping]] = ...) -> None: ...

class ImportStackRequest(_message.Message):
    __slots__ = ("data", "stack_id", "trust_raises")
    DATA_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    TRUST_RAISES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    stack_id: str
    trust_raises: TrustRaises
    def __init__(self, data: _Optional[bytes] = ..., stack_id: _Optional[str] = ..., trust_raises: _Optional[_Union[TrustRaises, str]] = ...) -> None: ...

class ImportStackResponse(_message.Message):
    __slots__ = ("progress", "summary")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    progress: _tools_pb2.Progress
    summary: ImportSummary
    def __init__(self, progress: _Optional[_Union[_tools_pb2.Progress, _Mapping]] = ..., summary: _Optional[_Union[ImportSummary, _Mapping]] = ...) -> None: ...

class ImportSummary(_message.Message):
    __slots__ = ("stack_id", "added", "skipped", "trust_changes")
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    TRUST_CHANGES_FIELD_NUMBER: _ClassVar[int]
    stack_id: str
    added: int
    skipped: int
    trust_changes: _containers.RepeatedCompositeFieldContainer[TrustChange]
    def __init__(self, stack_id: _Optional[str] = ..., added: _Optional[int] = ..., skipped: _Optional[int] = ..., trust_changes: _Optional[_Iterable[_Union[TrustChange, _Mapping]]] = ...) -> None: ...

class TrustChange(_message.Message):
    __slots__ = ("principal", "domain", "before", "after")
    PRINCIPAL_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    principal: str
    domain: str
    before: float
    after: float
    def __init__(self, principal: _Optional[str] = ..., domain: _Optional[str] = ..., before: _Optional[float] = ..., after: _Optional[float] = ...) -> None: ...
