"""Embeddings, as a Chaos Cypher tool asks for them."""

from dataclasses import dataclass

from tenon_sdk.services.link import Awaited
from tenon_sdk.services.llm import Llm


@dataclass(frozen=True)
class EmbedResult:
    embedding: list[float]
    provider: str
    """The embedding model's name, which tools store beside the vector."""


class EmbeddingProvider:
    def __init__(self, llm: Llm[Awaited]) -> None:
        self._llm = llm

    async def embed(self, text: str) -> EmbedResult:
        answer = await self._llm.embed([text])
        return EmbedResult(answer.vectors[0], answer.model)
