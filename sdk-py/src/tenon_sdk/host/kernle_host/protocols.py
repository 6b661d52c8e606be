"""The types that a Kernle plugin names. The host reads their members, so a plugin's own do as well."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

PROTOCOL_VERSION = 1


@dataclass
class ToolDefinition:
    name: str
    description: str = ""
    input_schema: dict[str, Any] = field(default_factory=dict)
    handler: Callable[..., Any] | None = None


@dataclass
class PluginHealth:
    healthy: bool
    message: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class PluginInfo:
    name: str
    version: str = ""
    description: str = ""
    capabilities: list[str] = field(default_factory=list)


@dataclass
class SearchResult:
    memory_type: str
    memory_id: str
    content: str
    score: float
    metadata: dict[str, Any] = field(default_factory=dict)


@runtime_checkable
class PluginProtocol(Protocol):
    """All that a plugin must have. Its other members are optional, so none is inherited from here."""

    def activate(self, context: Any) -> None: ...
