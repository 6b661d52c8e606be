import inspect
import json
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import events_pb2 as pb
from tenon_sdk.jsontext import JsonObject, stringify_argument
from tenon_sdk.reasons import Reason
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

READ = Rpc("EventService/ReadEvents", pb.EventBatch)
EMIT = Rpc("EventService/EmitEvent", pb.EmitEventResponse)


@dataclass(frozen=True)
class Event:
    cursor: str
    """Give it as `after` to go on from here."""
    type: str
    """One of the broker's, such as "memory.written", or one such as "plugin:shelf/finished"."""
    source: str
    stack_id: str | None
    time: datetime
    data: JsonObject


@dataclass(frozen=True)
class EmittedEvent:
    type: str
    cursor: str


class Events(Service[Mode]):
    """The log of what has happened. A reader gets only what its permissions, stacks and trust allow."""

    @member
    async def emit(self, name: str, data: object = None, *, stack_id: str | None = None) -> EmittedEvent:
        """The event's type is the caller's principal, a slash and `name`. It needs `memory.write`."""
        data_json = stringify_argument("data", data)
        request = build(pb.EmitEventRequest, name=name, data_json=data_json, stack_id=stack_id)
        return to_record(EmittedEvent, await self._link.unary(EMIT, request))

    @stream_member
    async def subscribe(
        self,
        *,
        types: Sequence[str] | None = None,
        after: str | None = None,
        last: int | None = None,
        stack_id: str | None = None,
        follow: bool = True,
        include_distrusted: bool = False,
        on_missed: Callable[[str], object] | None = None,
        cancellation: Cancellation | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Oldest first, from when the loop starts until it is left or cancelled, or the client is closed.

        It begins after the cursor `after`, or else at the present less the `last` events.
        Where events were missed, `on_missed` gets the cursor after which the loop goes on. In async code
        it may be async. Without it the loop raises `EVENTS_MISSED`, with that `cursor` in `details_json`.
        """
        request = build(
            pb.ReadEventsRequest,
            types=types,
            after=after,
            last=last,
            stack_id=stack_id,
            follow=follow,
            include_distrusted=include_distrusted,
        )
        async with aclosing(self._batches(request, cancellation)) as batches:
            async for batch in batches:
                if batch.missed:
                    handled = (on_missed or _raise_missed)(_cursor_before(batch))
                    if inspect.isawaitable(handled):
                        await handled
                for event in batch.events:
                    if self._is_ended(cancellation):
                        return
                    yield to_record(Event, event)

    async def _batches(
        self, request: pb.ReadEventsRequest, cancellation: Cancellation | None
    ) -> AsyncGenerator[pb.EventBatch, None]:
        # A client that was closed beforehand is refused, as for any other request.
        was_closed = self._link.connection.channel.closed
        try:
            async with aclosing(self._link.stream(READ, request, cancellation)) as batches:
                async for batch in batches:
                    yield batch
        except TenonError:
            if was_closed or not self._is_ended(cancellation):
                raise

    def _is_ended(self, cancellation: Cancellation | None) -> bool:
        return self._link.connection.channel.closed or bool(cancellation and cancellation.reason)


def _cursor_before(batch: pb.EventBatch) -> str:
    """The batch's own cursor is past its events, so a reader that went on from there would lose them too."""
    return str(int(batch.events[0].cursor) - 1) if batch.events else batch.cursor


def _raise_missed(cursor: str) -> object:
    raise TenonError(
        Code.DATA_LOSS,
        f'Events were missed. Subscribe after "{cursor}" to go on',
        reason=Reason.EVENTS_MISSED.value,
        details_json=json.dumps({"cursor": cursor}),
    )
