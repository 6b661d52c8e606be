import math
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, nullcontext
from dataclasses import dataclass
from typing import TypedDict, cast

from typing_extensions import Unpack

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import tools_pb2 as pb
from tenon_sdk.jsontext import JsonObject, parse_object, stringify_argument, write_any
from tenon_sdk.payload import PayloadWriter, decode_payload
from tenon_sdk.services.link import Inbox
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import MAX_UINT32, Rpc, build
from tenon_sdk.wire.pipeline import Event

LIST = Rpc("ToolService/ListTools", pb.ListToolsResponse)
WATCH = Rpc("ToolService/WatchTools", pb.ToolsChanged)
# The broker words a missed deadline best. This end steps in only when the broker is silent.
DEADLINE_GRACE_MS = 1000
# It is not JSON, so a broker that knows no Payload refuses the call, and quotes this.
NEEDS_NEWER_BROKER = "Upgrade the broker"


@dataclass(frozen=True)
class Progress:
    done: float
    total: float | None
    message: str


@dataclass(frozen=True)
class ToolInfo:
    id: str
    plugin: str
    name: str
    namespace: str
    title: str
    description: str
    category: str
    input_schema: JsonObject
    output_schema: JsonObject
    read_only: bool
    idempotent: bool
    timeout_ms: int | None
    min_trust: float | None
    destructive: bool = False


class CallOptions(TypedDict, total=False):
    timeout_ms: float | None
    """The tool's own timeout applies too."""
    on_progress: Callable[[Progress], object] | None
    """Runs in the caller's thread or task. If it raises, the call is cancelled."""
    cancellation: Cancellation | None
    """Cancels the call from another thread. Cancelling the task that awaits it does the same."""
    stack_id: str | None
    thinking_mode: str | None
    traceparent: str | None
    """The W3C trace context to continue. By default, that of the call being handled."""


class ToolCalls(Service[Mode]):
    """Finds and calls tools. A plugin needs the `tools.call` permission."""

    @member
    async def call(self, tool: str, input: object = None, **options: Unpack[CallOptions]) -> JsonObject:
        """`input` is a dict, a dataclass or a pydantic model. Integers of any size stay exact."""
        return parse_object(cast(str, await self._call(tool, _encode_input(input), False, **options)))

    @member
    async def call_binary(
        self, tool: str, input: object = None, **options: Unpack[CallOptions]
    ) -> JsonObject:
        """As `call`, except that what the tool gives as bytes is a `Binary` in the output, and not base64."""
        output = await self._call(tool, _encode_input(input), True, **options)
        return parse_object(output) if isinstance(output, str) else decode_payload(output)

    @member
    async def call_json(self, tool: str, input_json: str, **options: Unpack[CallOptions]) -> str:
        """JSON text in and out, both unchanged."""
        return cast(str, await self._call(tool, input_json, False, **options))

    @member
    async def list_tools(self, *, category: str | None = None) -> list[ToolInfo]:
        """The tools that this caller may use, ordered by id."""
        return await self._list_tools(category)

    @stream_member
    async def watch_tools(
        self, *, category: str | None = None, cancellation: Cancellation | None = None
    ) -> AsyncGenerator[list[ToolInfo], None]:
        """The list now and after each change, until it is cancelled or the loop is left."""
        async with aclosing(self._link.stream(WATCH, pb.WatchToolsRequest(), cancellation)) as changes:
            async for _ in changes:
                yield await self._list_tools(category)

    async def _list_tools(self, category: str | None) -> list[ToolInfo]:
        pages = self._link.pages(LIST, build(pb.ListToolsRequest, category=category))
        return [to_record(ToolInfo, tool, tool.definition) async for page in pages for tool in page.tools]

    async def _call(
        self,
        tool: str,
        input: str | pb.Payload,
        accepts_binary: bool,
        /,
        *,
        timeout_ms: float | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        cancellation: Cancellation | None = None,
        stack_id: str | None = None,
        thinking_mode: str | None = None,
        traceparent: str | None = None,
    ) -> str | pb.Payload:
        """Only a call that accepts binary values can give a Payload."""
        request = build(
            pb.CallToolRequest,
            tool=tool,
            input_json=NEEDS_NEWER_BROKER if isinstance(input, pb.Payload) else input,
            timeout_ms=None if timeout_ms is None else check_timeout(timeout_ms),
            stack_id=stack_id,
            thinking_mode=thinking_mode,
            traceparent=traceparent,
            parent_call_id=self._link.call_id or None,
        )
        if accepts_binary:
            request.accepts_binary = True
        if isinstance(input, pb.Payload):
            request.input.CopyFrom(input)
        if cancellation and cancellation.reason:
            raise TenonError(cancellation.reason.code, cancellation.reason.message)
        deadline = time.monotonic() + (request.timeout_ms + DEADLINE_GRACE_MS) / 1000
        inbox: Inbox[Event] = self._link.inbox()
        cancel = self._link.connection.pipeline.start(request, inbox.put)
        try:
            with cancellation.listening(inbox.put) if cancellation else nullcontext():
                while True:
                    event = await inbox.get(deadline - time.monotonic() if timeout_ms else None)
                    if isinstance(event, (str, pb.Payload)):
                        return event
                    if not isinstance(event, pb.Progress):
                        raise event or _unanswered(request)
                    if cancellation:
                        cancellation.check()
                    if on_progress:
                        on_progress(to_record(Progress, event))
        finally:
            cancel()


def _encode_input(input: object) -> str | pb.Payload:
    writer = PayloadWriter(write_any)
    return writer.finish(stringify_argument("input", input, writer) or "{}")


def check_timeout(timeout_ms: float) -> int:
    if timeout_ms > 0:
        return math.ceil(min(timeout_ms, MAX_UINT32))
    raise TenonError(Code.INVALID_ARGUMENT, f"timeout_ms must be above 0, not {timeout_ms}")


def _unanswered(request: pb.CallToolRequest) -> TenonError:
    message = f"The broker did not answer the call of {request.tool} within {request.timeout_ms} ms"
    return TenonError(Code.DEADLINE_EXCEEDED, message, may_have_run=True)
