"""What a Chaos Cypher tool is given for one call."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from tenon_sdk import AsyncContext


@dataclass(kw_only=True)
class ToolExecutionContext:
    settings: SimpleNamespace | None
    thinking_mode: str | None
    workflow_state: dict[str, Any]
    database_name: str | None


def context_for(call: AsyncContext) -> ToolExecutionContext:
    """Each member is a view of the SDK's context for that call."""
    return ToolExecutionContext(
        settings=_with_attributes(call.settings) if call.settings else None,
        thinking_mode=call.thinking_mode,
        workflow_state=call.workflow_state,
        database_name=call.stack_id,
    )


def _with_attributes(value: object) -> Any:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _with_attributes(item) for key, item in value.items()})
    if isinstance(value, list):
        return [_with_attributes(item) for item in value]
    return value
