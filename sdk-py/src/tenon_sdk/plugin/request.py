from typing import Any

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as pb
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload, Progress, ToolExecutionContext
from tenon_sdk.payload import inline_payload
from tenon_sdk.wire.batcher import Batcher
from tenon_sdk.wire.status import sendable


def encode(request_id: int, **body: Any) -> bytes:
    batch = pb.PluginBatch()
    batch.messages.add(id=request_id, **body)
    return batch.SerializeToString()


class OpenRequest:
    """One message from the broker, until it is answered."""

    def __init__(self, message: pb.BrokerMessage, batcher: Batcher) -> None:
        self.id = message.id
        self.message = message
        self.kind: str = message.WhichOneof("body") or ""
        self.batcher = batcher
        self.cancellation = Cancellation()
        # Whether the handler has asked about its cancellation, and so may act on it by itself.
        self.is_watched = False
        self.answered = False
        self.reads_workflow_state = False

    @property
    def call(self) -> ToolExecutionContext:
        """Empty for a request that is not a call."""
        if self.kind in ("execute", "run_command", "on_load"):
            call: ToolExecutionContext = getattr(self.message, self.kind).context
            return call
        return ToolExecutionContext()

    @property
    def input(self) -> str | Payload:
        """A tool's input as it has travelled."""
        execute = self.message.execute
        return execute.input if execute.HasField("input") else execute.input_json

    @property
    def input_json(self) -> str:
        """A tool's input with base64 for each binary value."""
        given = self.input
        return given if isinstance(given, str) else inline_payload(given)

    @property
    def subject(self) -> str:
        """What the log calls it."""
        return self.message.execute.name or self.message.run_command.name or self.kind

    def progress(self, done: float, total: float | None, message: str) -> None:
        if not (self.answered or self.cancellation.reason):
            progress = Progress(done=done, total=total, message=sendable(message))
            self.batcher.put(encode(self.id, progress=progress), topic=self.id)

    def answer(self, **body: Any) -> None:
        data = encode(self.id, **body)
        self.answered = True
        if self.id:
            self.batcher.put(data)
