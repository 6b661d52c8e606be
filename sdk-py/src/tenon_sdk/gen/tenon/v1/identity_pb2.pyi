from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class GetIdentityRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetIdentityResponse(_message.Message):
    __slots__ = ("principal", "token_id", "permissions", "stack_ids", "rpcs", "console_session_id")
    PRINCIPAL_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    STACK_IDS_FIELD_NUMBER: _ClassVar[int]
    RPCS_FIELD_NUMBER: _ClassVar[int]
    CONSOLE_SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    principal: str
    token_id: str
    permissions: _containers.RepeatedScalarFieldContainer[str]
    stack_ids: _containers.RepeatedScalarFieldContainer[str]
    rpcs: _containers.RepeatedScalarFieldContainer[str]
    console_session_id: str
    def __init__(self, principal: _Optional[str] = ..., token_id: _Optional[str] = ..., permissions: _Optional[_Iterable[str]] = ..., stack_ids: _Optional[_Iterable[str]] = ..., rpcs: _Optional[_Iterable[str]] = ..., console_session_id: _Optional[str] = ...) -> None: ...
