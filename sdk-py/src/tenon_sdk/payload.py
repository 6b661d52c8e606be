"""JSON whose binary values travel beside its text, as the protocol's Payload has them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenon_sdk.binary import Binary, to_base64
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload
from tenon_sdk.jsontext import JsonObject, Writer, parse_object
from tenon_sdk.placeholders import Placeholders

MAX_BINARY_VALUES = 10_000
# An empty string that is a value: its first quote is not escaped, and no colon makes it a key.
_EMPTY_STRING = re.compile(r'""(?<!\\"")(?!\s*:)')


class PayloadWriter:
    """A Writer for one value. It keeps the `Binary` values, and writes "" in their places."""

    __slots__ = ("_binary_values", "_write")

    def __init__(self, write: Writer) -> None:
        self._write = write
        self._binary_values: list[tuple[str, bytes]] = []

    def __call__(self, value: object) -> bytes:
        placeholders = Placeholders()
        written = placeholders.run(self._write, value)
        return self._extract(written.decode(), placeholders).encode() if placeholders.values else written

    def finish(self, text: str, path_prefix: str = "") -> str | Payload:
        """The text alone if there was no binary value. The prefix is for a value that has been wrapped."""
        if not self._binary_values:
            return text
        payload = Payload(json=text)
        for path, data in self._binary_values:
            payload.binary_values.add(path=path_prefix + path, data=data)
        return payload

    def _extract(self, text: str, placeholders: Placeholders) -> str:
        values = placeholders.values
        extracted: set[str] = set()

        def fill(placeholder: str) -> str:
            """A key, and a value past the limit, can only be base64."""
            return "" if placeholder in extracted else to_base64(values[placeholder])

        for steps, placeholder in _find(_parse_shape(text), values, ()):
            path = placeholders.replace("".join(f"/{_escape(step)}" for step in steps), _in_key(values))
            self._binary_values.append((path, values[placeholder]))
            extracted.add(placeholder)
            if len(extracted) == min(len(values), MAX_BINARY_VALUES):
                break
        return placeholders.replace(text, fill)


def decode_payload(payload: Payload) -> JsonObject:
    """The object, with a `Binary` in the place of each binary value."""
    root = parse_object(payload.json)
    for each in payload.binary_values:
        parent, key = _locate(root, _steps(each.path))
        parent[key] = Binary(each.data)
    return root


def inline_payload(
    payload: Payload, text_for: Callable[[list[str], bytes], str] = lambda _, data: to_base64(data)
) -> str:
    """The text with a string, by default base64, in the place of each binary value.

    The strings are spliced in, since parsing and writing would change numbers such as 1.10 and 1e400.
    """
    pieces = _EMPTY_STRING.split(payload.json)
    # With its index in the place of each empty string, a path leads to the one that it means.
    indexes = _parse_shape(pieces[0] + "".join(f"{index}{piece}" for index, piece in enumerate(pieces[1:])))
    strings = [""] * (len(pieces) - 1)
    for each in payload.binary_values:
        steps = _steps(each.path)
        parent, key = _locate(indexes, steps)
        strings[int(parent[key])] = text_for(steps, each.data)
    parts = [pieces[0]]
    for string, piece in zip(strings, pieces[1:], strict=True):
        parts += ('"', string, '"', piece)
    return "".join(parts)


def _parse_shape(text: str) -> Any:
    """Integers stay text, since Python refuses to convert very long ones."""
    return json.loads(text, parse_int=str)


def _find(
    value: Any, wanted: dict[str, bytes], steps: tuple[object, ...]
) -> Iterator[tuple[tuple[object, ...], str]]:
    if isinstance(value, str):
        if value in wanted:
            yield steps, value
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            if part in wanted if isinstance(part, str) else isinstance(part, dict | list):
                yield from _find(part, wanted, (*steps, key))


def _in_key(values: dict[str, bytes]) -> Callable[[str], str]:
    return lambda placeholder: _escape(to_base64(values[placeholder]))


def _escape(step: object) -> str:
    return str(step).replace("~", "~0").replace("/", "~1")


def _steps(path: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]


def _locate(root: Any, steps: Sequence[str]) -> tuple[Any, str | int]:
    """The container and key of a place. The broker has checked that it holds an empty string."""
    for step in steps[:-1]:
        root = root[int(step) if isinstance(root, list) else step]
    return root, int(steps[-1]) if isinstance(root, list) else steps[-1]
