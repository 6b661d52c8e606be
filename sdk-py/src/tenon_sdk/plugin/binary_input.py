"""Gives a typed handler the binary values of its input, with no base64 in between where that is safe.

A placeholder goes only where nothing but `Binary` can read it. Every other place gets base64, which `Binary`
also reads, so a type or a validator that is not understood here costs time and changes nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenon_sdk.binary import is_binary_schema, to_base64
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload
from tenon_sdk.jsontext import JsonObject
from tenon_sdk.payload import inline_payload
from tenon_sdk.placeholders import Placeholders

CoreSchema = Mapping[str, Any]

_SCALARS = frozenset({"none", "bool", "int", "float", "str", "bytes", "literal"})


class BinaryInput:
    def __init__(self, schema: CoreSchema, parse: Callable[[str], JsonObject]) -> None:
        self._parse = parse
        self._schema = schema
        self._definitions = {each["ref"]: each for each in schema.get("definitions", ())}

    def parse(self, payload: Payload) -> JsonObject:
        placeholders = Placeholders()

        def text_for(steps: list[str], data: bytes) -> str:
            return placeholders.add(data) if self._is_safe(self._schema, steps) else to_base64(data)

        return placeholders.run(self._parse, inline_payload(payload, text_for))

    def _is_safe(self, schema: CoreSchema, steps: Sequence[str]) -> bool:
        """Whether the schema leaves the place at `steps` to `Binary`, or never looks at it."""
        if schema.get("custom_init") or schema.get("config", {}).get("validate_by_alias") is False:
            return False
        match schema["type"]:
            case "definitions" | "default" | "nullable" | "function-after":
                return self._is_safe(schema["schema"], steps)
            case "model" | "dataclass":
                keeps_extras = schema.get("config", {}).get("extra_fields_behavior") == "allow"
                inner = schema["schema"]
                return self._is_safe({**inner, "extra_behavior": "allow"} if keeps_extras else inner, steps)
            case "call":
                return self._is_safe(schema["arguments_schema"], steps)
            case "definition-ref":
                target = self._definitions.get(schema["schema_ref"])
                return target is not None and self._is_safe(target, steps)
            case "json-or-python":
                return self._is_safe(schema["json_schema"], steps)
            case "union":
                choices = (each[0] if isinstance(each, tuple) else each for each in schema["choices"])
                return all(self._is_safe(each, steps) for each in choices)
            case "tagged-union" if not callable(schema["discriminator"]):
                return all(self._is_safe(each, steps) for each in schema["choices"].values())
        if is_binary_schema(schema):
            return True
        if not steps:
            return bool(schema["type"] == "none")
        parts = _parts(schema, steps[0])
        return parts is not None and all(each and self._is_safe(each, steps[1:]) for each in parts)


def _parts(schema: CoreSchema, key: str) -> list[CoreSchema | None] | None:
    """The schemas that may read a container's part. None, for one or for all, means that anything may."""
    match schema["type"]:
        case "list" | "set" | "frozenset":
            return [schema.get("items_schema")]
        case "tuple":
            items: list[CoreSchema | None] = schema["items_schema"]
            is_fixed = schema.get("variadic_item_index") is None
            return items[int(key) : int(key) + 1] if is_fixed and key.isdecimal() else items
        case "dict":
            return [schema.get("values_schema")]
        case "arguments":
            others = schema.get("var_kwargs_schema")
            if schema.get("var_kwargs_mode", "uniform") != "uniform" or "var_args_schema" in schema:
                return None
            # A named tuple has such a schema too, and may be given as a list.
            if key.isdecimal():
                return None
            return _fields({each["name"]: each for each in schema["arguments_schema"]}, key, [others])
        case "model-fields" | "typed-dict" | "dataclass-args":
            fields = schema["fields"]
            named = fields if isinstance(fields, dict) else {each["name"]: each for each in fields}
            extras = schema.get("extra_behavior") or schema.get("config", {}).get("extra_fields_behavior")
            return _fields(named, key, [schema.get("extras_schema")] if extras == "allow" else [])
    return [] if schema["type"] in _SCALARS else None


def _fields(
    fields: Mapping[str, CoreSchema], key: str, others: list[CoreSchema | None]
) -> list[CoreSchema | None] | None:
    """`others` read the keys that no field takes."""
    aliases = {name: each.get("validation_alias", each.get("alias", name)) for name, each in fields.items()}
    # An alias that is a path, or a choice of several, may reach into any part.
    if not all(isinstance(alias, str) for alias in aliases.values()):
        return None
    readers = [fields[name]["schema"] for name, alias in aliases.items() if key in (name, alias)]
    return readers if key in aliases.values() else [*readers, *others]
