"""Lets bytes pass through pydantic's JSON reader and writer as short random strings, in place of base64."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# These hand on what a serializer gives them without looking at it.
_PASSING_MODULES = ("pydantic._internal.", "pydantic.type_adapter", "tenon_sdk.jsontext")


class Placeholders:
    """The bytes of one read or write. The prefix is new each time, so no string of a user's can have it."""

    __slots__ = ("_prefix", "values")

    def __init__(self) -> None:
        self._prefix = ""
        self.values: dict[str, bytes] = {}

    def add(self, data: bytes) -> str:
        self._prefix = self._prefix or os.urandom(16).hex()
        placeholder = f"{self._prefix}-{len(self.values):08}"
        self.values[placeholder] = data
        return placeholder

    def replace(self, text: str, replacement: Callable[[str], str]) -> str:
        # A regular expression would have to be compiled for each prefix.
        first, *rest = text.split(f"{self._prefix}-")
        return first + "".join(replacement(f"{self._prefix}-{each[:8]}") + each[8:] for each in rest)

    def run(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """Every `Binary` that the function has pydantic read or write uses these placeholders."""
        token = CURRENT.set(self)
        try:
            return function(argument)
        finally:
            CURRENT.reset(token)


CURRENT: ContextVar[Placeholders | None] = ContextVar("tenon_placeholders", default=None)


def is_hidden_from_user(serializer: FrameType | None) -> bool:
    """Whether a serializer's result goes straight into the text.

    A user's wrap serializer, or one that dumps a model itself, would get it first, and expects base64.
    Pydantic tells a serializer nothing of those around it, so only the stack shows them.
    """
    caller = serializer.f_back if serializer else None
    while caller and caller.f_globals.get("__name__", "").startswith(_PASSING_MODULES):
        caller = caller.f_back
    return caller is not None and caller.f_code is Placeholders.run.__code__
