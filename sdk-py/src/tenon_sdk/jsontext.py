"""JSON as it travels: text, in which integers of any size stay exact."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from tenon_sdk.errors import Code, TenonError

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class RawJson:
    """Return this from a handler to send JSON text as it is written."""

    text: str


def stringify(value: object) -> str:
    if isinstance(value, RawJson):
        return value.text.strip()
    return to_json(value, by_alias=True, inf_nan_mode="null").decode()


def stringify_argument(name: str, value: object) -> str | None:
    """None stays None, to leave a field out, and a bad value is refused by name."""
    try:
        return None if value is None else stringify(value)
    except ValueError as error:
        raise TenonError(Code.INVALID_ARGUMENT, f"The {name} has no JSON form: {error}") from None


def wrap_result(text: str) -> str:
    return f'{{"result":{text}}}'


def stringify_result(value: object) -> str:
    """Every result is an object on the wire."""
    text = stringify(value)
    return text if text.startswith("{") else wrap_result(text)


def parse_object(text: str) -> JsonObject:
    """The protocol writes an empty object as no text at all."""
    return json.loads(text) if text else {}
