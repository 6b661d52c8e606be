from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypedDict

from typing_extensions import Unpack

from tenon_sdk.gen.tenon.v1 import memory_pb2
from tenon_sdk.gen.tenon.v1 import search_pb2 as pb
from tenon_sdk.jsontext import JsonObject
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.services.records import MemoryKind, MemoryMatch, to_match, to_record
from tenon_sdk.wire.channel import Rpc, build

SEARCH = Rpc("SearchService/Search", pb.SearchResponse)
SEARCH_MEMORIES = Rpc("MemoryService/SearchMemories", memory_pb2.SearchMemoriesResponse)

Corpus = Literal["memories", "nodes", "chunks"]


@dataclass(frozen=True)
class SearchHit:
    corpus: Corpus
    id: str
    content: str
    """A memory's main text, a node's label, or a chunk's text."""
    score: float
    """Scores compare within one answer only."""
    similarity: float | None
    """The cosine similarity to the query, where the hit was found by its vector."""
    source: str
    metadata: JsonObject
    """A memory has kind; a node template_id; a chunk document_id, document_name and position."""


class SearchOptions(TypedDict, total=False):
    corpora: Sequence[Corpus] | None
    """By default, all that the caller may read."""
    limit: int | None
    """10 by default."""
    thread: str | None
    """A memory's thread, or a document's id for its chunks."""
    occurred_since: datetime | None
    """Inclusive. An item that does not say when it occurred counts from when it was written."""
    occurred_before: datetime | None
    """Exclusive."""
    stack_id: str | None


class Search(Service[Mode]):
    """Queries are plain words or a question, never query syntax. The best match comes first."""

    @member
    async def __call__(
        self,
        query: str,
        *,
        limit: int | None = None,
        record_types: Sequence[MemoryKind] | None = None,
        context: str | None = None,
        thread: str | None = None,
        occurred_since: datetime | None = None,
        occurred_before: datetime | None = None,
        stack_id: str | None = None,
    ) -> list[MemoryMatch]:
        """The memories that match best: 10, unless `limit` says otherwise."""
        request = build(
            memory_pb2.SearchMemoriesRequest,
            query=query,
            limit=limit,
            record_types=record_types,
            context=context,
            thread=thread,
            occurred_since=occurred_since,
            occurred_before=occurred_before,
            stack_id=stack_id,
        )
        found = await self._link.unary(SEARCH_MEMORIES, request)
        return [to_match(each) for each in found.results]

    @member
    async def keyword(self, query: str, **options: Unpack[SearchOptions]) -> list[SearchHit]:
        return await self._search("keyword", query, **options)

    @member
    async def vector(self, query: str | Iterable[float], **options: Unpack[SearchOptions]) -> list[SearchHit]:
        """By meaning, which needs an embedding model. Numbers must be an embedding from that model."""
        return await self._search("vector", query, **options)

    @member
    async def hybrid(self, query: str, **options: Unpack[SearchOptions]) -> list[SearchHit]:
        """By words and by meaning, or by words alone where there are no vectors."""
        return await self._search("hybrid", query, **options)

    async def _search(
        self,
        mode: str,
        query: str | Iterable[float],
        *,
        corpora: Sequence[Corpus] | None = None,
        limit: int | None = None,
        thread: str | None = None,
        occurred_since: datetime | None = None,
        occurred_before: datetime | None = None,
        stack_id: str | None = None,
    ) -> list[SearchHit]:
        sought = {"query" if isinstance(query, str) else "vector": query}
        request = build(
            pb.SearchRequest,
            mode=mode,
            corpora=corpora,
            limit=limit,
            thread=thread,
            occurred_since=occurred_since,
            occurred_before=occurred_before,
            stack_id=stack_id,
            **sought,
        )
        return [to_record(SearchHit, hit) for hit in (await self._link.unary(SEARCH, request)).hits]
