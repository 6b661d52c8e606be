"""What a Chaos Cypher tool is given for one call."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from tenon_sdk import AsyncContext
from tenon_sdk.host.chaoscypher_host.embedding_provider import EmbeddingProvider
from tenon_sdk.host.chaoscypher_host.graph_manager import GraphManager
from tenon_sdk.host.chaoscypher_host.llm_service import LlmService
from tenon_sdk.host.chaoscypher_host.search_repository import SearchRepository
from tenon_sdk.host.chaoscypher_host.structured_extractor import StructuredExtractor
from tenon_sdk.services.imports import Imports
from tenon_sdk.services.link import Awaited
from tenon_sdk.services.operations import Operations

DEFAULT_CHAT_WAIT_SECONDS = 300
# What Chaos Cypher's model tools read from their settings.
MODEL_SETTINGS = {
    "llm": {
        "ai_temperature": 0.3,
        "ai_max_tokens": 2048,
        "extraction_temperature": 0.1,
        "extraction_max_tokens": 4096,
    },
    "chunking": {"small_chunk_overlap": 150},
}


@dataclass(kw_only=True)
class ToolExecutionContext:
    graph_manager: GraphManager
    llm_service: LlmService | None
    embedding_provider: EmbeddingProvider | None
    structured_extractor: StructuredExtractor | None
    search_repository: SearchRepository
    import_service: Imports[Awaited]
    operations_service: Operations[Awaited]
    settings: SimpleNamespace | None
    thinking_mode: str | None
    workflow_state: dict[str, Any]
    database_name: str | None
    discovery_service: None = None


def context_for(call: AsyncContext) -> ToolExecutionContext:
    """Each member is a view of the SDK's context for that call."""
    llm = call.llm
    values = _over(MODEL_SETTINGS, call.settings) if llm else call.settings
    settings = _with_attributes(values)
    return ToolExecutionContext(
        graph_manager=GraphManager(call.blocking.graph),
        llm_service=LlmService(llm, call.operations, _with_timeouts(values)) if llm else None,
        embedding_provider=EmbeddingProvider(llm) if llm else None,
        structured_extractor=StructuredExtractor(llm, settings.llm) if llm else None,
        search_repository=SearchRepository(call),
        import_service=call.imports,
        operations_service=call.operations,
        settings=settings if values else None,
        thinking_mode=call.thinking_mode,
        workflow_state=call.workflow_state,
        database_name=call.stack_id,
    )


def _over(defaults: object, given: object) -> Any:
    """The operator's values win one by one. A section that is written but empty keeps its defaults."""
    if not isinstance(defaults, dict) or not isinstance(given, dict | None):
        return given
    return defaults | {key: _over(defaults.get(key), value) for key, value in (given or {}).items()}


def _with_timeouts(settings: dict[str, Any]) -> Any:
    given = settings.get("timeouts")
    timeouts = {"llm_chat_wait": DEFAULT_CHAT_WAIT_SECONDS} | (given if isinstance(given, dict) else {})
    return _with_attributes(settings | {"timeouts": timeouts})


def _with_attributes(value: object) -> Any:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _with_attributes(item) for key, item in value.items()})
    if isinstance(value, list):
        return [_with_attributes(item) for item in value]
    return value
