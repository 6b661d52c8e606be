"""What a plugin offers: tools, commands and a report of its health."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from typing_extensions import Unpack

from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload, ToolDefinition
from tenon_sdk.jsontext import (
    Writer,
    parse_object,
    stringify,
    stringify_argument,
    wrap_result,
    write_any,
)
from tenon_sdk.payload import PayloadWriter
from tenon_sdk.plugin.context import AsyncContext, Context
from tenon_sdk.plugin.handler import Function, Handler
from tenon_sdk.plugin.schema import allows_non_objects, derive_input, derive_output, wrap_schema
from tenon_sdk.wire.channel import build


class ToolOptions(TypedDict, total=False):
    name: str
    """By default, the function's. The tool's id is `<namespace>.<name>`."""
    namespace: str | None
    """By default, the plugin's name."""
    title: str | None
    description: str | None
    """By default, the function's docstring."""
    category: str | None
    input_schema: Mapping[str, Any] | None
    """JSON Schema. With it the function takes the input as one dict, and its hints are not read."""
    output_schema: Mapping[str, Any] | None
    read_only: bool
    idempotent: bool
    """Running it twice does no more than running it once."""
    destructive: bool
    """It may delete or overwrite what cannot be brought back."""
    timeout_ms: int | None
    min_trust: float | None
    """The trust, from 0 to 1, that a caller needs."""
    reads_workflow_state: bool
    examples: Sequence[Mapping[str, Any]]
    """Inputs that the tool accepts. `tenon plugin verify` calls it with each."""


class Tool:
    """A function as a tool. Its schemas come from its type hints, unless they are given."""

    def __init__(self, function: Function, **options: Unpack[ToolOptions]) -> None:
        if unknown := options.keys() - ToolOptions.__optional_keys__:
            raise TypeError(f"A tool has no option {min(unknown)!r}")
        self.function = function
        self.name = options.get("name") or function.__name__
        self.options = options


class Command:
    """A function as a subcommand of `tenon`. It takes the unparsed arguments, and may return an exit code."""

    def __init__(self, function: Function, *, name: str | None = None, summary: str | None = None) -> None:
        self.handler = Handler(function)
        self.name = name or function.__name__.replace("_", "-")
        self.summary = self.handler.doc.partition("\n")[0] if summary is None else summary


@dataclass(frozen=True)
class Health:
    healthy: bool
    message: str = ""
    details: Mapping[str, Any] | None = None


class PreparedTool:
    """A tool as the broker is told of it, and as it is run."""

    def __init__(self, tool: Tool) -> None:
        self.handler = Handler(tool.function)
        traits: dict[str, Any] = {"name": tool.name, "description": self.handler.doc, **tool.options}
        input_schema, output_schema = traits.pop("input_schema", None), traits.pop("output_schema", None)
        examples = traits.pop("examples", ())
        self._parse = None
        self._write: Writer = write_any
        if input_schema is None:
            input_schema, self._parse = derive_input(self.handler)
            if output_schema is None and (derived := derive_output(tool.function)):
                output_schema, self._write = derived
        # Such a tool's results are all wrapped, so that they have one shape.
        self._wraps = isinstance(output_schema, dict) and allows_non_objects(output_schema, output_schema)
        if self._wraps:
            output_schema = wrap_schema(output_schema)
        self.definition = build(
            ToolDefinition,
            input_schema_json=stringify(input_schema) if input_schema else None,
            output_schema_json=stringify(output_schema) if output_schema else None,
            examples_json=[stringify_argument("example", dict(example)) for example in examples],
            **traits,
        )

    def call(self, context: Context | AsyncContext, given: str | Payload) -> Any:
        if self._parse is None:
            return self.handler.call(context, parse_object(context.input_json))
        arguments = self._parse(given)
        if self.handler.context_parameter:
            arguments[self.handler.context_parameter.name] = context
        return self.handler.function(**arguments)

    def output_json(self, result: object) -> str:
        text = stringify(result, self._write)
        return wrap_result(text) if self._is_wrapped(text) else text

    def output_with_binary(self, result: object) -> str | Payload:
        """For a caller that accepts binary values. It is text if the result has none."""
        writer = PayloadWriter(self._write)
        text = stringify(result, writer)
        return writer.finish(wrap_result(text), "/result") if self._is_wrapped(text) else writer.finish(text)

    def _is_wrapped(self, text: str) -> bool:
        return self._wraps or not text.startswith("{")
