"""Bytes in inputs and results."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from inspect import currentframe
from typing import Any
from urllib.parse import quote

from pydantic_core import SchemaSerializer, core_schema

from tenon_sdk.jsontext import JsonObject
from tenon_sdk.placeholders import CURRENT, is_hidden_from_user


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def _serialize(data: Any) -> str:
    placeholders = CURRENT.get()
    if placeholders and isinstance(data, bytes | bytearray) and is_hidden_from_user(currentframe()):
        return placeholders.add(data if isinstance(data, bytes) else bytes(data))
    return to_base64(data)


_SERIALIZER = core_schema.plain_serializer_function_ser_schema(_serialize, when_used="json")


class Binary(bytes):
    """Bytes that travel as they are in a tool call, and are base64 in JSON. Plain `bytes` are UTF-8 text."""

    # Pydantic looks for this where no hint says what a value is, as in a plain dict.
    __pydantic_serializer__ = SchemaSerializer(core_schema.any_schema(serialization=_SERIALIZER))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._parse, serialization=_SERIALIZER)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: object) -> JsonObject:
        return {"type": "string", "contentEncoding": "base64"}

    @classmethod
    def _parse(cls, value: Any) -> "Binary":
        if isinstance(value, bytes | bytearray | memoryview):
            return cls(value)
        if (placeholders := CURRENT.get()) and isinstance(value, str) and value in placeholders.values:
            return cls(placeholders.values[value])
        try:
            return cls(b64decode(value, validate=True))
        except (TypeError, ValueError):
            raise ValueError("must be base64, with padding") from None


def is_binary_schema(schema: Mapping[str, Any]) -> bool:
    """Whether a pydantic core schema is that of `Binary`, or of a subclass that reads as it does."""
    validator = schema["function"]["function"] if schema["type"] == "function-plain" else None
    return getattr(validator, "__func__", None) is vars(Binary)["_parse"].__func__


def image_result(data: bytes, mime_type: str) -> JsonObject:
    """A result that MCP clients show as an image, and that `tenon call --save` writes out."""
    return {"_content": [{"type": "image", "mimeType": mime_type, "data": to_base64(data)}]}


def file_result(data: bytes, name: str, mime_type: str = "application/octet-stream") -> JsonObject:
    """A result that holds a file, which `tenon call --save` writes out under `name`."""
    resource = {"uri": f"file:///{quote(name, safe='')}", "mimeType": mime_type, "blob": to_base64(data)}
    return {"_content": [{"type": "resource", "resource": resource}]}
