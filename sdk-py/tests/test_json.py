import json
import math
from dataclasses import dataclass
from datetime import date
from typing import Any

import pytest
from pydantic import BaseModel, Field, field_serializer

from tenon_sdk import Binary, Code, TenonError, Tool
from tenon_sdk.jsontext import stringify, stringify_argument
from tenon_sdk.plugin.definitions import PreparedTool


class Reading(BaseModel):
    mean: float = Field(0, serialization_alias="average")
    spread: float = 0
    scratch: float = Field(0, exclude=True)
    data: Binary | None = None

    @field_serializer("spread")
    def as_text(self, spread):
        return str(spread)


@dataclass
class Box:
    content: Any


LOOP: list[Any] = []
LOOP.append({"again": LOOP})


@pytest.mark.parametrize(
    ("value", "path", "what"),
    [
        ({"a": [1.0, math.nan]}, "/a/1", "nan"),
        ({"a/b": {2: Box(-math.inf)}}, "/a~1b/2/content", "-inf"),
        ([Reading(mean=math.inf)], "/0/average", "inf"),
        ({"a": (b"text", b"\xff")}, "/a/1", "tenon_sdk.Binary"),
        ({"a": Box(object())}, "/a/content", "type object"),
        ({"a": len}, "/a", "function"),
        ({"a": "\ud800"}, "/a", "surrogate"),
        (LOOP, "/0/again", "circular"),
    ],
)
def test_what_json_cannot_hold_is_refused_by_its_path(value, path, what):
    for write, code in [
        (stringify, Code.INTERNAL),
        (lambda value: stringify_argument("input", value), Code.INVALID_ARGUMENT),
    ]:
        with pytest.raises(TenonError, match=f"{path}: .*{what}") as failure:
            write(value)
        assert (failure.value.code, failure.value.violations[0].path) == (code, path)


def test_what_has_a_json_form_keeps_it():
    value = [None, b"text", {1}, date(2030, 1, 2), Reading(spread=math.nan, scratch=math.nan)]
    reading = {"average": 0, "spread": "nan", "data": None}
    assert json.loads(stringify(value)) == [None, "text", [1], "2030-01-02", reading]


def test_binary_is_base64_with_a_hint_or_without():
    value = [Binary(b"hi"), Box(Binary(b"\xfb\xff")), Reading(data=b"hi").model_dump()["data"]]
    assert json.loads(stringify(value)) == ["aGk=", {"content": "+/8="}, "aGk="]
    assert Reading.model_validate_json('{"data": "+/8="}').data == b"\xfb\xff"


def test_a_declared_result_is_checked_too():
    def measure(data: Binary) -> dict[str, float | Binary]:
        return {}

    tool = PreparedTool(Tool(measure))
    schema = json.loads(tool.definition.input_schema_json)
    assert schema["properties"] == {"data": {"type": "string", "contentEncoding": "base64"}}
    assert tool.output_json({"a": 1.5, "b": Binary(b"hi")}) == '{"a":1.5,"b":"aGk="}'
    with pytest.raises(TenonError, match="/a: JSON cannot hold nan"):
        tool.output_json({"a": math.nan})
