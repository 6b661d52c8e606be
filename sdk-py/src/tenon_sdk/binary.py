"""Bytes in inputs and results."""

from base64 import b64decode, b64encode
from typing import Any
from urllib.parse import quote

from pydantic_core import SchemaSerializer, core_schema

from tenon_sdk.jsontext import JsonObject


def _encode(data: bytes) -> str:
    return b64encode(data).decode()


_AS_BASE64 = core_schema.plain_serializer_function_ser_schema(_encode, when_used="json")


class Binary(bytes):
    """Bytes that travel as base64, both ways. Plain `bytes` travel as UTF-8 text."""

    # Pydantic looks for this where no hint says what a value is, as in a plain dict.
    __pydantic_serializer__ = SchemaSerializer(core_schema.any_schema(serialization=_AS_BASE64))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._parse, serialization=_AS_BASE64)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: object) -> JsonObject:
        return {"type": "string", "contentEncoding": "base64"}

    @classmethod
    def _parse(cls, value: Any) -> "Binary":
        if isinstance(value, bytes | bytearray | memoryview):
            return cls(value)
        try:
            return cls(b64decode(value, validate=True))
        except (TypeError, ValueError):
            raise ValueError("must be base64, with padding") from None


def image_result(data: bytes, mime_type: str) -> JsonObject:
    """A result that MCP clients show as an image, and that `tenon call --save` writes out."""
    return {"_content": [{"type": "image", "mimeType": mime_type, "data": _encode(data)}]}


def file_result(data: bytes, name: str, mime_type: str = "application/octet-stream") -> JsonObject:
    """A result that holds a file, which `tenon call --save` writes out under `name`."""
    resource = {"uri": f"file:///{quote(name, safe='')}", "mimeType": mime_type, "blob": _encode(data)}
    return {"_content": [{"type": "resource", "resource": resource}]}
