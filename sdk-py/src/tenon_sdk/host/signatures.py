"""Decides how to call a function from its signature, so that nothing is ever called twice to find out."""

import inspect
import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# An annotation may be a type or, where it is postponed, its text.
_DICT_ANNOTATION = re.compile(r"(Optional\[)?([\w.]+\.)?(dict|Dict|Mapping)\b")


def accepts(function: Callable[..., object], count: int) -> bool:
    """Whether it can be called with so many positional arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def adapt_handler(
    handler: Callable[..., object], schema: Mapping[str, Any]
) -> Callable[[dict[str, Any]], object]:
    """Gives a function of the whole input, for a handler that takes either that or keyword arguments."""
    parameters = list(inspect.signature(handler).parameters.values())
    if accepts(handler, 1) and _takes_whole_input(parameters, schema):
        return handler
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters):
        return lambda inputs: handler(**inputs)
    # A schema allows further keys unless it says otherwise, and the handler has no use for them.
    names = {parameter.name for parameter in parameters if parameter.kind in _NAMED}
    return lambda inputs: handler(**{key: value for key, value in inputs.items() if key in names})


def _takes_whole_input(parameters: list[Parameter], schema: Mapping[str, Any]) -> bool:
    properties = schema.get("properties") or {}
    first, *rest = parameters
    has_any_keyword = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in rest)

    if first.kind is Parameter.POSITIONAL_ONLY:
        return True
    if first.kind is Parameter.VAR_POSITIONAL:
        return not rest
    if first.name not in properties:
        if first.default is Parameter.empty:
            return first.name not in schema.get("required", ())
        if any(parameter.name in properties for parameter in rest):
            return False
        return _is_dict(first) or (bool(properties) and not has_any_keyword)
    if rest:
        return False

    # Its one parameter has a property's name, as `handler(args)` does for a tool that runs a program.
    if set(schema.get("required", ())) - {first.name}:
        return True
    own = properties[first.name]
    may_be_object = not isinstance(own, Mapping) or "object" in own.get("type", "object")
    return _is_dict(first) and (len(properties) > 1 or not may_be_object)


def _is_dict(parameter: Parameter) -> bool:
    annotation = parameter.annotation
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation).removeprefix("typing.")
    return _DICT_ANNOTATION.match(text) is not None
