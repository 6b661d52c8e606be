"""Finds the part of a value that JSON cannot hold. Pydantic's writer does not say where it is."""

import json
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic_core import to_json

from tenon_sdk.errors import Violation

Path = tuple[object, ...]
_CIRCULAR = object()
_ALWAYS_WRITTEN = frozenset({type(None), bool, int})


def find_lost_number(value: object, text: str) -> Violation | None:
    """A NaN or an infinity that became null in `text`. One that a serializer dealt with is no fault."""
    suspects = [
        (path, leaf) for path, leaf in _leaves(value) if isinstance(leaf, float) and not math.isfinite(leaf)
    ]
    written = json.loads(text) if suspects else None
    for path, number in suspects:
        if _is_null(written, path):
            return Violation(_pointer(path), f"JSON cannot hold {number}")
    return None


def find_unwritable(value: object) -> Violation | None:
    """The first part that the writer refuses."""
    for path, leaf in _leaves(value):
        try:
            to_json(leaf)
        except ValueError:
            return Violation(_pointer(path), f"JSON cannot hold {_describe(leaf)}")
    return None


def _describe(leaf: object) -> str:
    if leaf is _CIRCULAR:
        return "a circular reference"
    if isinstance(leaf, bytes | bytearray):
        return "bytes that are not UTF-8; wrap them in tenon_sdk.Binary"
    if isinstance(leaf, str):
        return "text with a lone surrogate"
    return f"a value of type {type(leaf).__name__}"


def _leaves(value: object, path: Path = (), ancestors: tuple[int, ...] = ()) -> Iterator[tuple[Path, object]]:
    if id(value) in ancestors:
        yield path, _CIRCULAR
    elif (parts := _parts(value)) is None:
        yield path, value
    else:
        ancestors = (*ancestors, id(value))
        for key, part in parts:
            kind = type(part)
            # Most parts are plainly fine, and a large result should not pay for a path to each.
            if kind in _ALWAYS_WRITTEN or (kind is str and part.isascii()):
                continue
            if kind is not float or not math.isfinite(part):
                yield from _leaves(part, (*path, key), ancestors)


def _parts(value: Any) -> Iterable[tuple[object, Any]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list | tuple | set | frozenset | deque):
        return enumerate(value)
    kind = type(value)
    if getattr(kind, "__pydantic_root_model__", False):
        return _parts(value.root)
    if (declared := getattr(kind, "__pydantic_fields__", None)) is not None:
        known = {**declared, **getattr(kind, "__pydantic_computed_fields__", {})}
        named = [
            (getattr(field, "serialization_alias", None) or field.alias or name, getattr(value, name, None))
            for name, field in known.items()
            if not getattr(field, "exclude", False)
        ]
        return [*named, *(getattr(value, "__pydantic_extra__", None) or {}).items()]
    if is_dataclass(kind):
        return [(field.name, getattr(value, field.name, None)) for field in fields(kind)]
    return None


def _is_null(written: Any, path: Path) -> bool:
    try:
        for key in path:
            written = written[_key_text(key) if isinstance(written, dict) else key]
    except (LookupError, TypeError):
        return False
    return written is None


def _key_text(key: object) -> str:
    try:
        return str(next(iter(json.loads(to_json({key: None})))))
    except ValueError:
        return repr(key)


def _pointer(path: Path) -> str:
    return "".join("/" + _key_text(key).replace("~", "~0").replace("/", "~1") for key in path)
