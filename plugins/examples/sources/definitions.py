"""The tools as callers see them. The broker holds every input and output to these schemas."""

import json

from tenon.v1.tools_pb2 import ToolDefinition

from plugin import JsonObject


def object_of(properties: JsonObject, *, optional: tuple[str, ...] = ()) -> JsonObject:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def text(description: str, max_length: int) -> JsonObject:
    return {"type": "string", "description": description, "pattern": r"\S", "maxLength": max_length}


COUNT = {"type": "integer", "minimum": 0}
CLAIM_ID = {"type": "integer", "minimum": 1, "maximum": 2**53 - 1}
SOURCE = {
    **text("A site or a person, such as example.org", 200),
    # Only the operator assesses the broker's own principals, so their claims could never be settled.
    "not": {"pattern": "^(plugin:|client:|operator$)"},
}
RECORD = object_of(
    {
        "source": {"type": "string"},
        "domain": {"type": "string"},
        "held": COUNT,
        "failed": COUNT,
        "open": COUNT,
        "trust": {"type": "number", "minimum": 0, "maximum": 1},
    }
)

CLAIM = ToolDefinition(
    name="claim",
    description="Note what a site or a person claims, to be settled once the truth is known",
    input_schema_json=json.dumps(
        object_of(
            {
                "source": SOURCE,
                "statement": text("What it claims", 2000),
                "domain": {**text("The subject, since trust is kept for each", 100), "default": "general"},
            },
            optional=("domain",),
        )
    ),
    output_schema_json=json.dumps(object_of({"claim": CLAIM_ID, "memory": {"type": "string"}})),
)

SETTLE = ToolDefinition(
    name="settle",
    description="Record whether a claim held, and change the trust in its source to match",
    input_schema_json=json.dumps(object_of({"claim": CLAIM_ID, "held": {"type": "boolean"}})),
    output_schema_json=json.dumps(RECORD),
)

LIST = ToolDefinition(
    name="list",
    description="Each source's record in each domain, the most trusted first",
    read_only=True,
    input_schema_json=json.dumps(object_of({})),
    output_schema_json=json.dumps(object_of({"sources": {"type": "array", "items": RECORD}})),
)

RESCORE = ToolDefinition(
    name="rescore",
    description="Set the trust in every source again, as after a change of the caution setting",
    idempotent=True,
    input_schema_json=json.dumps(object_of({})),
    output_schema_json=json.dumps(object_of({"rescored": COUNT})),
)
