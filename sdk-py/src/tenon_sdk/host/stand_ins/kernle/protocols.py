"""Stands in for `kernle.protocols`."""

from tenon_sdk.host.kernle_host.context import PluginContext
from tenon_sdk.host.kernle_host.protocols import (
    PROTOCOL_VERSION,
    PluginHealth,
    PluginInfo,
    PluginProtocol,
    SearchResult,
    ToolDefinition,
)

__all__ = [
    "PROTOCOL_VERSION",
    "PluginContext",
    "PluginHealth",
    "PluginInfo",
    "PluginProtocol",
    "SearchResult",
    "ToolDefinition",
]
