"""What the graph's reads give."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tenon_sdk.jsontext import JsonObject

TemplateType = Literal["node", "edge"]


@dataclass(frozen=True, kw_only=True)
class _Item:
    id: str
    source: str
    """The principal that made it. Only they and the operator change or delete it."""
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class Node(_Item):
    label: str
    template_id: str | None
    properties: JsonObject


@dataclass(frozen=True, kw_only=True)
class Edge(_Item):
    label: str
    template_id: str | None
    properties: JsonObject
    source_node_id: str
    target_node_id: str


@dataclass(frozen=True, kw_only=True)
class Template(_Item):
    name: str
    type: TemplateType
    description: str
    schema: JsonObject
    """A JSON Schema, which the properties of its nodes or edges are checked against."""
    is_system: bool
    """Comes with Tenon, and cannot be changed."""


@dataclass(frozen=True)
class Subgraph:
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool
    """There were more neighbours than the limit."""
