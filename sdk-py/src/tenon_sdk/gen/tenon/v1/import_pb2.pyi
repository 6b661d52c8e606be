import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Document(_message.Message):
    __slots__ = ("id", "name", "format", "size_bytes", "state", "chunk_count", "source", "created_at", "warnings")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CHUNK_COUNT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    format: str
    size_bytes: int
    state: str
    chunk_count: int
    source: str
    created_at: _timestamp_pb2.Timestamp
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., format: _Optional[str] = ..., size_bytes: _Optional[int] = ..., state: _Optional[str] = ..., chunk_count: _Optional[int] = ..., source: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class ImportDocumentRequest(_message.Message):
    __slots__ = ("content", "name", "format", "stack_id", "size_bytes", "more", "delimiter", "header_row", "encoding", "root", "replace")
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    HEADER_ROW_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    content: bytes
    name: str
    format: str
    stack_id: str
    size_bytes: int
    more: bool
    delimiter: str
    header_row: int
    encoding: str
    root: str
    replace: bool
    def __init__(self, content: _Optional[bytes] = ..., name: _Optional[str] = ..., format: _Optional[str] = ..., stack_id: _Optional[str] = ..., size_bytes: _Optional[int] = ..., more: _Optional[bool] = ..., delimiter: _Optional[str] = ..., header_row: _Optional[int] = ..., encoding: _Optional[str] = ..., root: _Optional[str] = ..., replace: _Optional[bool] = ...) -> None: ...

class ImportDocumentResponse(_message.Message):
    __slots__ = ("document", "operation_id", "same_name_id")
    DOCUMENT_FIELD_NUMBER: _ClassVar[int]
    OPERATION_ID_FIELD_NUMBER: _ClassVar[int]
    SAME_NAME_ID_FIELD_NUMBER: _ClassVar[int]
    document: Document
    operation_id: str
    same_name_id: str
    def __init__(self, document: _Optional[_Union[Document, _Mapping]] = ..., operation_id: _Optional[str] = ..., same_name_id: _Optional[str] = ...) -> None: ...

class GetDocumentRequest(_message.Message):
    __slots__ = ("id", "stack_id", "wait")
    ID_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    id: str
    stack_id: str
    wait: bool
    def __init__(self, id: _Optional[str] = ..., stack_id: _Optional[str] = ..., wait: _Optional[bool] = ...) -> None: ...

class ListDocumentsRequest(_message.Message):
    __slots__ = ("stack_id", "page_size", "page_token", "include_distrusted")
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DISTRUSTED_FIELD_NUMBER: _ClassVar[int]
    stack_id: str
    page_size: int
    page_token: str
    include_distrusted: bool
    def __init__(self, stack_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_distrusted: _Optional[bool] = ...) -> None: ...

class ListDocumentsResponse(_message.Message):
    __slots__ = ("documents", "next_page_token")
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    documents: _containers.RepeatedCompositeFieldContainer[Document]
    next_page_token: str
    def __init__(self, documents: _Optional[_Iterable[_Union[Document, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeleteDocumentRequest(_message.Message):
    __slots__ = ("id", "stack_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    stack_id: str
    def __init__(self, id: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class DeleteDocumentResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DocumentPath(_message.Message):
    __slots__ = ("path", "sha256", "document")
    PATH_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_FIELD_NUMBER: _ClassVar[int]
    path: str
    sha256: str
    document: Document
    def __init__(self, path: _Optional[str] = ..., sha256: _Optional[str] = ..., document: _Optional[_Union[Document, _Mapping]] = ...) -> None: ...

class ListDocumentPathsRequest(_message.Message):
    __slots__ = ("root", "stack_id", "page_size", "page_token")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    root: str
    stack_id: str
    page_size: int
    page_token: str
    def __init__(self, root: _Optional[str] = ..., stack_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDocumentPathsResponse(_message.Message):
    __slots__ = ("paths", "next_page_token")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedCompositeFieldContainer[DocumentPath]
    next_page_token: str
    def __init__(self, paths: _Optional[_Iterable[_Union[DocumentPath, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeleteDocumentPathRequest(_message.Message):
    __slots__ = ("root", "path", "document_id", "stack_id")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_ID_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    root: str
    path: str
    document_id: str
    stack_id: str
    def __init__(self, root: _Optional[str] = ..., path: _Optional[str] = ..., document_id: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class DeleteDocumentPathResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
