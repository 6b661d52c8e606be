"""Search as a Chaos Cypher tool uses it: it gives ids for `graph_manager` to read, so it covers nodes."""

from collections.abc import Iterable

from tenon_sdk import AsyncContext, SearchHit

Scores = list[tuple[str, float]]


class SearchRepository:
    def __init__(self, call: AsyncContext) -> None:
        self._call = call

    def keyword_search(self, query: str, limit: int = 10) -> Scores:
        return _scores(self._call.blocking.search.keyword(query, corpora=["nodes"], limit=limit))

    def vector_search(self, vector: Iterable[float], k: int = 10) -> Scores:
        return _scores(self._call.blocking.search.vector(vector, corpora=["nodes"], limit=k))

    async def hybrid_search(self, query: str, k: int = 10) -> Scores:
        return _scores(await self._call.search.hybrid(query, corpora=["nodes"], limit=k))


def _scores(hits: list[SearchHit]) -> Scores:
    return [(hit.id, hit.score) for hit in hits]
