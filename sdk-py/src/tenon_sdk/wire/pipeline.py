from collections.abc import Callable
from threading import Lock, Thread

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import tools_pb2 as pb
from tenon_sdk.reasons import Reason
from tenon_sdk.wire.batcher import MAX_BATCH_BYTES, Batcher
from tenon_sdk.wire.channel import MAX_RECEIVE_BYTES, MAX_UINT32, Channel, Rpc
from tenon_sdk.wire.status import from_failure

PIPELINE = Rpc("ToolService/Pipeline", pb.PipelineResponse)

Event = str | pb.Payload | pb.Progress | TenonError
"""Any number of progress, then the output or an error."""
Listener = Callable[[Event], object]


class Pipeline:
    """Tool calls over one stream, which is opened when a call needs it. Nothing is ever replayed."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lock = Lock()
        self._shared: _PipelineStream | None = None

    def start(self, request: pb.CallToolRequest, listener: Listener) -> Callable[[], None]:
        """Gives what cancels the call, which does nothing once the call has ended."""
        # A message past the transport's limit ends its stream, so a large one gets a stream to itself.
        if request.ByteSize() > MAX_BATCH_BYTES:
            return _PipelineStream(self._channel, capacity=1).open(request, listener)
        with self._lock:
            if self._shared and (cancel := self._shared.add(request, listener)):
                return cancel
            self._shared = _PipelineStream(self._channel, capacity=MAX_UINT32)
            return self._shared.open(request, listener)


class _PipelineStream:
    def __init__(self, channel: Channel, capacity: int) -> None:
        self._capacity = capacity
        self._lock = Lock()
        self._listeners: dict[int, Listener] = {}
        self._last_id = 0
        self._batcher = Batcher()
        self._batcher.put(pb.PipelineRequest(max_receive_bytes=MAX_RECEIVE_BYTES).SerializeToString())
        self._stream = channel.two_way_stream(PIPELINE, self._batcher.batches())

    def open(self, request: pb.CallToolRequest, listener: Listener) -> Callable[[], None]:
        """Sends the first call before reading, so that it hears of a stream that fails at once."""
        cancel = self._send(request, listener)
        Thread(target=self._read, name="tenon-pipeline", daemon=True).start()
        return cancel

    def add(self, request: pb.CallToolRequest, listener: Listener) -> Callable[[], None] | None:
        """Gives None if the stream takes no more calls."""
        with self._lock:
            return self._send(request, listener) if self._last_id < self._capacity else None

    def _send(self, request: pb.CallToolRequest, listener: Listener) -> Callable[[], None]:
        self._last_id = call_id = self._last_id + 1
        self._listeners[call_id] = listener
        batch = pb.PipelineRequest()
        batch.calls.add(id=call_id, request=request)
        self._batcher.put(batch.SerializeToString())
        return lambda: self._cancel(call_id)

    def _cancel(self, call_id: int) -> None:
        if self._listeners.pop(call_id, None):
            self._batcher.put(pb.PipelineRequest(cancel=[call_id]).SerializeToString())
        if self._last_id >= self._capacity and not self._listeners:
            self._batcher.close()

    def _read(self) -> None:
        loss = TenonError(Code.UNAVAILABLE, "The broker ended the stream", may_have_run=True)
        answered = False
        try:
            for batch in self._stream:
                answered = True
                for event in batch.events:
                    self._deliver(event)
        except TenonError as error:
            loss = error
        self._fail_open_calls(loss, answered)

    def _deliver(self, event: pb.CallEvent) -> None:
        body = event.WhichOneof("body")
        if body == "progress":
            if listener := self._listeners.get(event.id):
                listener(event.progress)
        elif body and (listener := self._listeners.pop(event.id, None)):
            listener(
                getattr(event, body) if body in ("output_json", "output") else from_failure(event.failure)
            )

    def _fail_open_calls(self, loss: TenonError, answered: bool) -> None:
        with self._lock:
            self._capacity = 0
            listeners, self._listeners = self._listeners, {}
        self._batcher.close()
        message, reason, may_have_run = loss.message, loss.reason, answered or loss.may_have_run
        if loss.code == Code.RESOURCE_EXHAUSTED and "larger than max" in message:
            message = f"The input is past the broker's limits.max_payload_bytes: {message}"
            reason, may_have_run = Reason.PAYLOAD_TOO_LARGE, answered
        elif loss.code == Code.UNAVAILABLE and reason:
            # The broker is stopping, and cannot speak for the calls that it had passed on.
            may_have_run = True
        for listener in list(listeners.values()):
            listener(TenonError(loss.code, message, reason=reason, may_have_run=may_have_run))
