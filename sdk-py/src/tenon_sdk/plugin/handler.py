import inspect
import re
from collections.abc import Callable
from typing import Any

from tenon_sdk.plugin.context import AsyncContext, Context

Function = Callable[..., Any]


class Handler:
    """An author's function, and how it takes its context."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.parameters = list(inspect.signature(function).parameters.values())
        self.context_parameter = next((each for each in self.parameters if _takes_context(each)), None)

    def call(self, context: Context | AsyncContext, *values: object) -> Any:
        """Passes as many of `values` as the function takes, and the context where it asks or last."""
        left = list(values) if self.context_parameter else [*values, context]
        args: list[object] = []
        keywords = {}
        for parameter in self.parameters:
            if parameter is self.context_parameter and parameter.kind is parameter.KEYWORD_ONLY:
                keywords[parameter.name] = context
            elif parameter is self.context_parameter:
                args.append(context)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                args += left
            elif left and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
                # A parameter with a default, as in `lambda input, name=name`, has not asked for the context.
                if left[0] is context and parameter.default is not parameter.empty:
                    break
                args.append(left.pop(0))
        return self.function(*args, **keywords)

    @property
    def doc(self) -> str:
        is_function = inspect.isroutine(self.function)
        return (inspect.getdoc(self.function) or "") if is_function else ""


def _takes_context(parameter: inspect.Parameter) -> bool:
    """By its annotation, which may be text and need not be importable, or else by its name."""
    hint = parameter.annotation
    if hint is parameter.empty or hint is Any or hint == "Any":
        return parameter.name == "context"
    if isinstance(hint, str):
        return re.fullmatch(r"['\"]?(\w+\.)*(Async)?Context['\"]?", hint) is not None
    return hint is Context or hint is AsyncContext
