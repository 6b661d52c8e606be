from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import import_pb2 as pb
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

IMPORT = Rpc("ImportService/ImportDocument", pb.ImportDocumentResponse)
GET = Rpc("ImportService/GetDocument", pb.Document)
LIST = Rpc("ImportService/ListDocuments", pb.ListDocumentsResponse)
DELETE = Rpc("ImportService/DeleteDocument", pb.DeleteDocumentResponse)
PIECE_BYTES = 256 * 1024

DocumentFormat = Literal["text", "markdown", "mdx", "html", "csv", "json", "jsonl", "pdf", "docx", "xlsx"]


@dataclass(frozen=True)
class Document:
    id: str
    name: str
    format: DocumentFormat
    size_bytes: int
    state: Literal["importing", "ready"]
    chunk_count: int
    source: str
    created_at: datetime
    warnings: list[str] = field(default_factory=list, hash=False)
    """What was left out, and which header a table was given if not its first row."""


@dataclass(frozen=True)
class StartedImport:
    document: Document
    operation_id: str | None
    """None when the document is ready already."""


class Imports(Service[Mode]):
    """Turns files into chunks that `search` finds."""

    @member
    async def add(
        self,
        name: str,
        content: str | bytes,
        *,
        format: DocumentFormat | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        stack_id: str | None = None,
    ) -> StartedImport:
        """Stores the content, and queues its indexing. Without `format`, the name's extension decides.

        `delimiter` and `header_row` (from 1, or 0 for none) settle a table's layout. `encoding` is that of
        bytes without a BOM, such as "windows-1252".
        """
        if isinstance(content, str):
            if encoding:
                raise TenonError(Code.INVALID_ARGUMENT, "encoding goes with bytes only, not with a str")
            # Text is sent as UTF-8, whatever charset it declares inside.
            encoding = "utf-8"
        data = _to_bytes(content)
        header = build(
            pb.ImportDocumentRequest,
            name=name,
            format=format,
            delimiter=delimiter,
            header_row=header_row,
            encoding=encoding,
            size_bytes=len(data),
            stack_id=stack_id,
        )
        started = await self._link.upload(IMPORT, _pieces(header, data))
        return to_record(StartedImport, started, document=to_record(Document, started.document))

    @member
    async def get(self, id: str, *, stack_id: str | None = None) -> Document:
        request = build(pb.GetDocumentRequest, id=id, stack_id=stack_id)
        return to_record(Document, await self._link.unary(GET, request))

    @member
    async def wait(self, id: str, timeout: float | None = None, *, stack_id: str | None = None) -> Document:
        """The document once it is ready. Fails as its import did, or after `timeout` seconds."""
        request = build(pb.GetDocumentRequest, id=id, stack_id=stack_id, wait=True)
        return to_record(Document, await self._link.wait(GET, request, timeout))

    @member
    async def delete(self, id: str, *, stack_id: str | None = None) -> None:
        """With its chunks. Only its source and the operator may."""
        await self._link.unary(DELETE, build(pb.DeleteDocumentRequest, id=id, stack_id=stack_id))

    @stream_member
    async def list(
        self, *, page_size: int | None = None, include_distrusted: bool = False, stack_id: str | None = None
    ) -> AsyncGenerator[Document, None]:
        """Newest first. Pages are fetched as the loop reaches them."""
        request = build(
            pb.ListDocumentsRequest,
            page_size=page_size,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        async for page in self._link.pages(LIST, request):
            for document in page.documents:
                yield to_record(Document, document)


def _to_bytes(content: str | bytes) -> memoryview:
    try:
        return memoryview(content.encode() if isinstance(content, str) else content).cast("B")
    except (TypeError, ValueError) as error:
        raise TenonError(Code.INVALID_ARGUMENT, f"The content must be text or bytes: {error}") from None


def _pieces(header: pb.ImportDocumentRequest, content: memoryview) -> Iterator[pb.ImportDocumentRequest]:
    yield header
    for start in range(0, len(content), PIECE_BYTES):
        yield pb.ImportDocumentRequest(content=bytes(content[start : start + PIECE_BYTES]))
