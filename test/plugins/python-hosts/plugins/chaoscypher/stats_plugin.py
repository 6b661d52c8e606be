"""A Chaos Cypher-style tool that shows what its host does."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import chaoscypher_core
from chaoscypher_core.exceptions import NotFoundError, OperationError, ValidationError
from counting import Borrowed, count_words  # noqa: F401

if TYPE_CHECKING:
    from chaoscypher_core import ToolExecutionContext


@dataclass
class Scratch:
    context: ToolExecutionContext


class Stats:
    @property
    def tool_id(self) -> str:
        return "text.stats.words"

    @property
    def category(self) -> str:
        return "analysis"

    @property
    def name(self) -> str:
        return "Word Count"

    @property
    def description(self) -> str:
        return "Counts words"

    @property
    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}

    @property
    def output_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {"words": {"type": "integer"}}}

    async def execute(self, inputs: dict[str, Any], context: ToolExecutionContext) -> dict[str, Any]:
        await asyncio.sleep(0)
        match inputs["text"]:
            case "invalid":
                raise ValidationError("too short", field="text")
            case "missing":
                raise NotFoundError("Node", "n7")
            case "failed":
                raise OperationError("the count broke", operation="count")
            case "crashed":
                raise RuntimeError("unforeseen")
            case "misshapen":
                return {"words": "many"}
            case "context":
                settings = context.settings
                return {
                    "is_context": isinstance(context, chaoscypher_core.ToolExecutionContext),
                    "settings": settings
                    and [settings.batch.items, settings.sites[0].host, getattr(settings, "absent", "none")],
                    "thinking_mode": context.thinking_mode,
                    "workflow_state": context.workflow_state,
                    "database_name": context.database_name,
                }
        return {"words": count_words(inputs["text"])}


class Second(Stats):
    tool_id = "text.second"
