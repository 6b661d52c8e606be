"""Write Tenon plugins in Python, and call their tools."""

from tenon_sdk.binary import Binary, file_result, image_result
from tenon_sdk.cancellation import Cancellation
from tenon_sdk.client import AsyncClient, Client
from tenon_sdk.errors import Code, TenonError, Violation
from tenon_sdk.jsontext import RawJson
from tenon_sdk.plugin.context import AsyncContext, Context, current_context
from tenon_sdk.plugin.definitions import Command, Health, Tool
from tenon_sdk.plugin.plugin import Plugin
from tenon_sdk.reasons import Reason
from tenon_sdk.services.events import EmittedEvent, Event
from tenon_sdk.services.graph_records import Edge, Node, Subgraph, Template
from tenon_sdk.services.imports import Document, StartedImport
from tenon_sdk.services.llm import ChatMessage, ChatResult, Embeddings, TokenUsage
from tenon_sdk.services.operations import Failure, Operation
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
from tenon_sdk.services.search import SearchHit
from tenon_sdk.services.tools import Progress, ToolInfo
from tenon_sdk.wire.tls import TlsFiles

__all__ = [
    "AsyncClient",
    "AsyncContext",
    "Belief",
    "Binary",
    "Cancellation",
    "ChatMessage",
    "ChatResult",
    "Client",
    "Code",
    "Command",
    "Context",
    "Document",
    "Edge",
    "Embeddings",
    "EmittedEvent",
    "Episode",
    "Event",
    "Failure",
    "Goal",
    "Health",
    "Memory",
    "MemoryMatch",
    "Node",
    "Note",
    "Operation",
    "Plugin",
    "Progress",
    "Raw",
    "RawJson",
    "Reason",
    "Relationship",
    "SearchHit",
    "StartedImport",
    "Subgraph",
    "Template",
    "TenonError",
    "TlsFiles",
    "TokenUsage",
    "Tool",
    "ToolInfo",
    "TrustAssessment",
    "Value",
    "Violation",
    "WorkingMemory",
    "current_context",
    "file_result",
    "image_result",
]
