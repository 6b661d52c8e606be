from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, Violation
from tenon_sdk.gen.tenon.v1 import operations_pb2 as pb
from tenon_sdk.jsontext import JsonObject, parse_object, stringify_argument
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.services.tools import Progress, check_timeout
from tenon_sdk.wire.channel import Rpc, build
from tenon_sdk.wire.status import from_failure

QUEUE = Rpc("OperationService/QueueOperation", pb.Operation)
GET = Rpc("OperationService/GetOperation", pb.Operation)
WAIT = Rpc("OperationService/WaitOperation", pb.Operation)
WATCH = Rpc("OperationService/WatchOperation", pb.Operation)
CANCEL = Rpc("OperationService/CancelOperation", pb.Operation)
LIST = Rpc("OperationService/ListOperations", pb.ListOperationsResponse)

OperationKind = Literal["tool", "chat", "import", "workflow"]
OperationState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class Failure:
    """A `TenonError`'s fields, as plain data."""

    code: Code
    message: str
    reason: str
    violations: list[Violation]
    details_json: str
    may_have_run: bool


@dataclass(frozen=True)
class Operation:
    id: str
    kind: OperationKind
    name: str
    """The tool's id, the model task's name, the file's name or the workflow's name."""
    state: OperationState
    owner: str
    stack_id: str | None
    priority: int
    attempts: int
    input: JsonObject | None
    """None in a list."""
    output: JsonObject | None
    """None until it has succeeded, and in a list."""
    failure: Failure | None
    """Why it failed or was cancelled, or why its last attempt did."""
    progress: Progress | None
    parent_id: str | None
    """The operation that it is a part of, such as a step's workflow run."""
    key: str | None
    """Its name in that operation."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Operations(Service[Mode]):
    """The durable queue of background work. Only whoever queued an operation and the operator see it."""

    @member
    async def queue(
        self,
        tool: str,
        input: object = None,
        *,
        priority: int | None = None,
        delay_ms: int | None = None,
        retries: int | None = None,
        timeout_ms: float | None = None,
        thinking_mode: str | None = None,
        stack_id: str | None = None,
    ) -> Operation:
        """Queues a tool call. A higher priority runs first, and `timeout_ms` is for each attempt."""
        request = build(
            pb.QueueOperationRequest,
            tool=tool,
            input_json=stringify_argument("input", input) or "{}",
            priority=priority,
            delay_ms=delay_ms,
            retries=retries,
            timeout_ms=None if timeout_ms is None else check_timeout(timeout_ms),
            thinking_mode=thinking_mode,
            stack_id=stack_id,
        )
        return _to_operation(await self._link.unary(QUEUE, request))

    @member
    async def get(self, id: str) -> Operation:
        return _to_operation(await self._link.unary(GET, build(pb.GetOperationRequest, id=id)))

    @member
    async def wait(self, id: str, timeout: float | None = None) -> Operation:
        """The operation once it has ended, however it did. Giving up after `timeout` seconds leaves it be."""
        return _to_operation(await self._link.wait(WAIT, build(pb.WaitOperationRequest, id=id), timeout))

    @stream_member
    async def watch(
        self, id: str, *, cancellation: Cancellation | None = None
    ) -> AsyncGenerator[Operation, None]:
        """The operation now and after each change, until it has ended. `cancellation` ends only the loop."""
        request = build(pb.WatchOperationRequest, id=id)
        async with aclosing(self._link.stream(WATCH, request, cancellation)) as changes:
            async for operation in changes:
                yield _to_operation(operation)

    @member
    async def cancel(self, id: str) -> Operation:
        """Also cancels its children. One that has ended stays as it is."""
        return _to_operation(await self._link.unary(CANCEL, build(pb.CancelOperationRequest, id=id)))

    @stream_member
    async def list(
        self,
        *,
        state: OperationState | None = None,
        kind: OperationKind | None = None,
        name: str | None = None,
        parent_id: str | None = None,
        page_size: int | None = None,
    ) -> AsyncGenerator[Operation, None]:
        """Newest first: the children of `parent_id`, or else the operations that have no parent."""
        request = build(
            pb.ListOperationsRequest,
            state=state,
            kind=kind,
            name=name,
            parent_id=parent_id,
            page_size=page_size,
        )
        async for page in self._link.pages(LIST, request):
            for operation in page.operations:
                yield _to_operation(operation)


def _to_operation(operation: pb.Operation) -> Operation:
    return to_record(
        Operation,
        operation,
        input=parse_object(operation.input_json) if operation.input_json else None,
        output=parse_object(operation.output_json) if operation.output_json else None,
        failure=Failure(**vars(from_failure(operation.failure))) if operation.HasField("failure") else None,
        progress=to_record(Progress, operation.progress) if operation.HasField("progress") else None,
    )
