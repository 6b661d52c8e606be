"""Write Tenon plugins in Python, and call their tools."""

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.client import AsyncClient, Client
from tenon_sdk.errors import Code, TenonError, Violation
from tenon_sdk.jsontext import RawJson
from tenon_sdk.plugin.context import AsyncContext, Context, current_context
from tenon_sdk.plugin.definitions import Command, Health, Tool
from tenon_sdk.plugin.plugin import PROTOCOL_VERSION, Plugin
from tenon_sdk.services.records import (
    Belief,
    Episode,
    Goal,
    Memory,
    MemoryMatch,
    Note,
    Raw,
    Relationship,
    TrustAssessment,
    Value,
    WorkingMemory,
)
from tenon_sdk.services.tools import Progress, ToolInfo

__all__ = [
    "PROTOCOL_VERSION",
    "AsyncClient",
    "AsyncContext",
    "Belief",
    "Cancellation",
    "Client",
    "Code",
    "Command",
    "Context",
    "Episode",
    "Goal",
    "Health",
    "Memory",
    "MemoryMatch",
    "Note",
    "Plugin",
    "Progress",
    "Raw",
    "RawJson",
    "Relationship",
    "TenonError",
    "Tool",
    "ToolInfo",
    "TrustAssessment",
    "Value",
    "Violation",
    "WorkingMemory",
    "current_context",
]
