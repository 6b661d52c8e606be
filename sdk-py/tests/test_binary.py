import asyncio
import json
import math
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import pytest
from pydantic import AfterValidator, AliasPath, BaseModel, BeforeValidator, Field, WrapSerializer
from typing_extensions import TypedDict

from tenon_sdk import AsyncClient, Binary, Code, RawJson, TenonError, Tool, binary
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload
from tenon_sdk.payload import MAX_BINARY_VALUES, inline_payload
from tenon_sdk.plugin.definitions import PreparedTool
from tenon_sdk.plugin.handler import Handler
from tenon_sdk.plugin.schema import derive_input
from tenon_sdk.testing import start_plugin

DATA = Binary(b"\xfb\xff\xff")
TEXT = "+///"


class Tree(BaseModel):
    data: Binary | None = Field(None, alias="a/~b")
    children: list["Tree"] = []


@dataclass
class Blob:
    kind: Literal["blob"]
    data: Binary


@dataclass
class Note:
    kind: Literal["note"]
    text: str


class Entry(TypedDict):
    data: Binary


class Pair(NamedTuple):
    name: str
    data: Binary


class Open(BaseModel, extra="allow"):
    data: Binary = Field(alias="blob")


class Twice(BaseModel):
    parts: list[Binary]
    first: str = Field(validation_alias=AliasPath("parts", 0))


class Measured(BaseModel):
    data: Binary
    length: int = 0

    def __init__(self, **fields):
        super().__init__(**fields, length=len(fields["data"]))


def output_of(result, hint=Any):
    def tool():
        pass

    tool.__annotations__["return"] = hint
    return PreparedTool(Tool(tool)).output_with_binary(result)


def parsed_both_ways(hint, value):
    """What a handler gets when the value's bytes have travelled as bytes, and as base64."""

    def tool(given):
        pass

    tool.__annotations__["given"] = hint
    _, parse = derive_input(Handler(tool))
    payload = output_of({"given": value})
    return parse(payload)["given"], lambda: parse(inline_payload(payload))["given"]


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Binary, DATA),
        (Annotated[Binary, Field(max_length=3), AfterValidator(bytes.hex)], DATA),
        (dict[str, list[Binary | None]], {"": [None, DATA], "0": [DATA]}),
        (tuple[str, Binary], ["", DATA]),
        (frozenset[Binary], [DATA]),
        (Tree, {"children": [{"children": [{"a/~b": DATA}]}]}),
        (Entry, {"data": DATA}),
        (Annotated[Blob | Note, Field(discriminator="kind")], {"kind": "blob", "data": DATA}),
        (list[Binary] | str, [DATA]),
    ],
)
def test_a_declared_binary_arrives_with_no_base64(hint, value, monkeypatch):
    monkeypatch.setattr(binary, "b64decode", None)
    from_bytes, from_text = parsed_both_ways(hint, value)
    monkeypatch.undo()
    assert repr(from_bytes) == repr(from_text())


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Annotated[str, Field(max_length=4)], DATA, TEXT),
        (bytes, DATA, TEXT.encode()),
        (Any, {"a": [DATA]}, {"a": [TEXT]}),
        (dict, {"a": DATA}, {"a": TEXT}),
        (Annotated[str | Binary, Field(union_mode="left_to_right")], DATA, TEXT),
        (Binary | str, DATA, DATA),
        (tuple[str, Binary], [DATA, DATA], (TEXT, DATA)),
        (Pair, [DATA, DATA], (TEXT, DATA)),
        (Annotated[Binary, BeforeValidator(lambda text: text * 2)], DATA, DATA * 2),
        (Open, {"blob": DATA, "data": DATA, "more": DATA}, Open(blob=DATA, data=TEXT, more=TEXT)),
        (Twice, {"parts": [DATA]}, Twice(parts=[TEXT])),
        (Measured, {"data": DATA}, Measured(data=TEXT)),
    ],
)
def test_whatever_else_reads_a_binary_value_gets_base64(hint, value, expected):
    from_bytes, from_text = parsed_both_ways(hint, value)
    assert from_bytes == from_text() == expected


def test_an_iterable_that_is_read_after_parsing_has_its_bytes():
    assert list(parsed_both_ways(Iterable[Binary], [DATA])[0]) == [DATA]


def test_inlining_changes_nothing_but_the_places():
    text = r'{"" : "", "a\"":"\"","b":["\\",""," \"\"",""],"n":[1.10,1e400,%s]}' % ("9" * 5000)
    payload = Payload(json=text, binary_values=[{"path": "/b/3", "data": DATA}, {"path": "/", "data": b"hi"}])
    assert inline_payload(payload) == text.replace(': ""', ': "aGk="').replace('""]', f'"{TEXT}"]')


@pytest.mark.parametrize(
    ("result", "hint", "paths"),
    [
        (DATA, Any, ["/result"]),
        (b"plain", Binary, ["/result"]),
        ([DATA], Sequence[Binary], ["/result/0"]),
        ({"a": DATA}, dict[str, Binary] | None, ["/result/a"]),
        (Tree(**{"a/~b": DATA}), Tree, ["/a~1~0b"]),
        ({"text": b"plain", "empty": "", "n": 10**30, 1: Binary()}, Any, ["/1"]),
        ({DATA: [DATA]}, dict[Binary, list[Binary]], ["/+~1~1~1/0"]),
    ],
)
def test_a_result_means_the_same_as_its_base64_form(result, hint, paths):
    def tool():
        pass

    tool.__annotations__["return"] = hint
    prepared = PreparedTool(Tool(tool))
    payload = prepared.output_with_binary(result)
    assert [each.path for each in payload.binary_values] == paths
    assert inline_payload(payload) == prepared.output_json(result)


def test_a_users_serializer_sees_base64():
    hint = Annotated[Binary, WrapSerializer(lambda data, write: f"{len(write(data))}:{write(data)}")]
    assert output_of(DATA, hint) == f'{{"result":"4:{TEXT}"}}'


def test_a_result_with_no_binary_value_is_text():
    assert output_of({"a": b"plain"}) == '{"a":"plain"}'
    assert output_of(RawJson('{"a":""}')) == '{"a":""}'


def test_a_result_with_binary_values_is_checked_too():
    with pytest.raises(TenonError, match="/b: JSON cannot hold nan"):
        output_of({"a": DATA, "b": math.nan})


def test_values_past_the_limit_are_base64():
    payload = output_of({"a": (DATA for _ in range(MAX_BINARY_VALUES + 1))})
    assert len(payload.binary_values) == MAX_BINARY_VALUES
    assert json.loads(payload.json) == {"a": [""] * MAX_BINARY_VALUES + [TEXT]}


PLUGIN = """
from tenon_sdk import Binary, Context, Plugin, RawJson

plugin = Plugin("blobs", version="1.0.0")

@plugin.tool
def mirror(data: Binary, text: str = "", number: int = 0):
    return {"data": data, "text": text, "number": number}

@plugin.tool(input_schema={"type": "object"})
def raw(given, context: Context):
    return {"given": given, "text": context.input_json}

@plugin.tool
def zeros(size: int) -> Binary:
    return Binary(size)

plugin.serve()
"""


@pytest.fixture(scope="module")
def blobs(make_plugin):
    with start_plugin(make_plugin("blobs", PLUGIN)) as client:
        yield client


def test_call_gives_base64_and_call_binary_gives_bytes(blobs):
    given = {"data": DATA, "text": DATA, "number": 2**70 + 1}
    assert blobs.call("blobs.mirror", given) == {**given, "data": TEXT, "text": TEXT}
    output = blobs.call_binary("blobs.mirror", given)
    assert output == {**given, "text": TEXT}
    assert type(output["data"]) is Binary


def test_a_handler_without_types_gets_base64(blobs):
    output = blobs.call_binary("blobs.raw", {"a": [DATA], "n": 2**70 + 1})
    assert output["given"] == json.loads(output["text"]) == {"a": [TEXT], "n": 2**70 + 1}


def test_large_values_side_by_side_stay_apart(blobs):
    values = [Binary(bytes([number]) * 400_000 * number) for number in range(6)]

    async def main():
        async with AsyncClient(blobs.address) as client:
            return await asyncio.gather(*(client.call_binary("blobs.mirror", {"data": v}) for v in values))

    assert [output["data"] for output in asyncio.run(main())] == values
    assert blobs.call("blobs.mirror", {"data": values[5]})["data"] == b64encode(values[5]).decode()


def test_a_result_far_past_the_size_limit_fails_alone(blobs):
    with pytest.raises(TenonError, match=r"limits\.max_payload_bytes") as failure:
        blobs.call_binary("blobs.zeros", {"size": 80_000_000})
    assert failure.value.code == Code.RESOURCE_EXHAUSTED
    assert blobs.call_binary("blobs.zeros", {"size": 2}) == {"result": b"\0\0"}
