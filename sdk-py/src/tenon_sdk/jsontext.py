"""JSON as it travels: text, in which integers of any size stay exact."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from tenon_sdk.errors import Code, TenonError, Violation
from tenon_sdk.json_faults import find_lost_number, find_unwritable

JsonObject = dict[str, Any]
Writer = Callable[[object], bytes]


@dataclass(frozen=True)
class RawJson:
    """Return this from a handler to send JSON text as it is written."""

    text: str


def write_any(value: object) -> bytes:
    return to_json(value, by_alias=True, inf_nan_mode="null")


def stringify(value: object, write: Writer = write_any) -> str:
    """What JSON cannot hold raises, with its path."""
    if isinstance(value, RawJson):
        return value.text.strip()
    try:
        text = write(value).decode()
    except ValueError as error:
        raise _no_json_form(
            "output", Code.INTERNAL, find_unwritable(value) or Violation("", str(error))
        ) from None
    if "null" in text and (lost := find_lost_number(value, text)):
        raise _no_json_form("output", Code.INTERNAL, lost)
    return text


def stringify_argument(name: str, value: object, write: Writer = write_any) -> str | None:
    """None stays None, to leave a field out, and a bad value is refused by name."""
    try:
        return None if value is None else stringify(value, write)
    except TenonError as error:
        raise _no_json_form(name, Code.INVALID_ARGUMENT, error.violations[0]) from None


def _no_json_form(name: str, code: Code, fault: Violation) -> TenonError:
    place = f"{fault.path}: " if fault.path else ""
    return TenonError(code, f"The {name} has no JSON form: {place}{fault.message}", violations=[fault])


def wrap_result(text: str) -> str:
    return f'{{"result":{text}}}'


def stringify_result(value: object) -> str:
    """Every result is an object on the wire."""
    text = stringify(value)
    return text if text.startswith("{") else wrap_result(text)


def parse_object(text: str) -> JsonObject:
    """The protocol writes an empty object as no text at all."""
    return json.loads(text) if text else {}
