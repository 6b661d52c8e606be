"""JSON Schemas from type hints."""

import inspect
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from tenon_sdk.errors import Code, TenonError, Violation
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload
from tenon_sdk.jsontext import JsonObject, RawJson, Writer
from tenon_sdk.plugin.binary_input import BinaryInput
from tenon_sdk.plugin.handler import Function, Handler


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        """A title that only repeats the field's name wastes a model's tokens."""
        return False

    def decimal_schema(self, schema: Any) -> JsonObject:
        """Pydantic's pattern for a decimal looks ahead, which the broker's linear-time patterns cannot."""
        generated = super().decimal_schema(schema)
        for option in generated.get("anyOf", [generated]):
            option.pop("pattern", None)
        return generated


def derive_input(handler: Handler) -> tuple[JsonObject, Callable[[str | Payload], JsonObject]]:
    """The schema of a function's parameters, and what turns an input into its keyword arguments."""
    parameters = []
    for each in handler.parameters:
        if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL):
            raise TypeError(f"its parameter {each.name} cannot be passed by name")
        if each is not handler.context_parameter:
            kind = each.kind if each.kind is each.VAR_KEYWORD else each.KEYWORD_ONLY
            parameters.append(each.replace(kind=kind, annotation=_resolve(each.annotation, handler.function)))

    def collect(**arguments: Any) -> JsonObject:
        return arguments

    collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {each.name: each.annotation for each in parameters}
    adapter: TypeAdapter[JsonObject] = TypeAdapter(collect)  # type: ignore[arg-type]

    binary_input = BinaryInput(adapter.core_schema, adapter.validate_json)

    def parse(given: str | Payload) -> JsonObject:
        try:
            if isinstance(given, str):
                return adapter.validate_json(given or "{}")
            return binary_input.parse(given)
        except ValidationError as error:
            raise _invalid_input(error) from None

    return name_dialect(adapter.json_schema(schema_generator=_Generator)), parse


def derive_output(function: Function) -> tuple[JsonObject, Writer] | None:
    """The schema of a function's result and what writes one, unless it may be anything."""
    hint = _resolve(inspect.signature(function).return_annotation, function)
    if hint in (Any, object, RawJson):
        return None
    adapter: TypeAdapter[object] = TypeAdapter(hint)
    schema = adapter.json_schema(mode="serialization", schema_generator=_Generator)
    # The broker checks the result against the schema, and says where it differs.
    return name_dialect(schema), partial(adapter.dump_json, by_alias=True, warnings=False)


def name_dialect(schema: JsonObject) -> JsonObject:
    return {"$schema": _Generator.schema_dialect, **schema}


def allows_non_objects(schema: JsonObject, root: JsonObject) -> bool:
    if "type" in schema:
        return schema["type"] not in ("object", ["object"])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(not isinstance(each, dict) or allows_non_objects(each, root) for each in options)
    if target := root.get("$defs", {}).get(schema.get("$ref", "").removeprefix("#/$defs/")):
        return allows_non_objects(target, root)
    values = schema.get("enum", [schema.get("const", {})])
    return any(not isinstance(value, dict) for value in values)


def wrap_schema(schema: JsonObject) -> JsonObject:
    """The schema of `{"result": ...}`. What references point into stays at the root."""
    inner = dict(schema)
    root: JsonObject = {key: inner.pop(key) for key in ("$schema", "$defs", "definitions") if key in inner}
    return {**root, "type": "object", "properties": {"result": inner}, "required": ["result"]}


def _resolve(hint: object, function: Function) -> Any:
    """One hint at a time, so that the context's may be imported only for type checkers."""
    if hint is inspect.Parameter.empty:
        return Any
    while isinstance(function, partial):
        function = function.func
    namespace = getattr(inspect.unwrap(function), "__globals__", None)
    holder = SimpleNamespace(__annotations__={"hint": hint})
    return get_type_hints(holder, namespace or {}, include_extras=True)["hint"]


def _invalid_input(error: ValidationError) -> TenonError:
    violations = [
        Violation("".join(f"/{_escape(step)}" for step in each["loc"]), each["msg"])
        for each in error.errors()
    ]
    summary = "; ".join(f"{each.path} {each.message}".strip() for each in violations[:3])
    return TenonError(Code.INVALID_ARGUMENT, f"The input is not valid: {summary}", violations=violations)


def _escape(step: str | int) -> str:
    return str(step).replace("~", "~0").replace("/", "~1")
