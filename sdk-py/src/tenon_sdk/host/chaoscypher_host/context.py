"""What a Chaos Cypher tool is given for one call."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from tenon_sdk import AsyncContext
from tenon_sdk.host.chaoscypher_host.graph_manager import GraphManager
from tenon_sdk.host.chaoscypher_host.llm_service import LlmService
from tenon_sdk.host.chaoscypher_host.search_repository import SearchRepository
from tenon_sdk.services.imports import Imports
from tenon_sdk.services.link import Awaited
from tenon_sdk.services.operations import Operations

DEFAULT_CHAT_WAIT_SECONDS = 300


@dataclass(kw_only=True)
class ToolExecutionContext:
    graph_manager: GraphManager
    llm_service: LlmService | None
    search_repository: SearchRepository
    import_service: Imports[Awaited]
    operations_service: Operations[Awaited]
    settings: SimpleNamespace | None
    thinking_mode: str | None
    workflow_state: dict[str, Any]
    database_name: str | None


def context_for(call: AsyncContext) -> ToolExecutionContext:
    """Each member is a view of the SDK's context for that call."""
    return ToolExecutionContext(
        graph_manager=GraphManager(call.blocking.graph),
        llm_service=_llm_service(call),
        search_repository=SearchRepository(call),
        import_service=call.imports,
        operations_service=call.operations,
        settings=_with_attributes(call.settings) if call.settings else None,
        thinking_mode=call.thinking_mode,
        workflow_state=call.workflow_state,
        database_name=call.stack_id,
    )


def _llm_service(call: AsyncContext) -> LlmService | None:
    if call.llm is None:
        return None
    given = call.settings.get("timeouts")
    timeouts = {"llm_chat_wait": DEFAULT_CHAT_WAIT_SECONDS} | (given if isinstance(given, dict) else {})
    return LlmService(call.llm, call.operations, _with_attributes(call.settings | {"timeouts": timeouts}))


def _with_attributes(value: object) -> Any:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _with_attributes(item) for key, item in value.items()})
    if isinstance(value, list):
        return [_with_attributes(item) for item in value]
    return value
