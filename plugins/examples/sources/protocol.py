"""The plugin's side of tenon.v1.PluginProtocol, on grpcio alone. It knows nothing of sources."""

import asyncio
import io
import json
import os
import sys
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial

import grpc
from tenon.v1 import plugin_pb2 as pb
from tenon.v1.plugin_pb2_grpc import PluginProtocolStub
from tenon.v1.tools_pb2 import Failure, Progress, ToolExecutionContext

from plugin import Call, JsonObject, Plugin, RequestError

PROTOCOL_VERSION = 1
MAX_BATCH_BYTES = 1024 * 1024
MAX_RECEIVE_BYTES = 64 * 1024 * 1024

Activate = Callable[[pb.PluginContext], Plugin]


def serve(hello: pb.Hello, activate: Activate) -> None:
    """Attaches to the broker that launched this process, and returns when the stream ends."""
    address = os.environ.get("TENON_ADDRESS")
    # Taken out of the environment, so that no child process inherits it.
    token = os.environ.pop("TENON_TOKEN", None)
    if not address or not token:
        sys.exit(f"{hello.name} is a Tenon plugin, which the broker launches. Run: tenon plugin add PATH")
    hello.protocol_version = PROTOCOL_VERSION
    hello.max_receive_bytes = MAX_RECEIVE_BYTES

    async def attach() -> None:
        options = [
            # On a Unix socket the default authority is its path, which HTTP/2 servers refuse.
            ("grpc.default_authority", "localhost"),
            ("grpc.max_receive_message_length", MAX_RECEIVE_BYTES),
        ]
        async with grpc.aio.insecure_channel(address, options) as channel:
            await Session(channel, token, activate).run(hello)

    try:
        asyncio.run(attach())
    except grpc.aio.AioRpcError as error:
        sys.exit(f"The stream to the broker ended with {error.code().name}: {error.details()}")


class Session:
    """One Attach stream. Each request runs as a task, which is answered however it ends."""

    def __init__(self, channel: grpc.aio.Channel, token: str, activate: Activate) -> None:
        self._channel = channel
        self._authorization = ("authorization", f"Bearer {token}")
        self._activate = activate
        self._plugin: Plugin | None = None
        self._outbox: asyncio.Queue[pb.PluginMessage] = asyncio.Queue()
        self._open: dict[int, asyncio.Task[pb.PluginMessage]] = {}

    async def run(self, hello: pb.Hello) -> None:
        self._outbox.put_nowait(pb.PluginMessage(hello=hello))
        stream = PluginProtocolStub(self._channel).Attach(self._batches(), metadata=(self._authorization,))
        try:
            async for batch in stream:
                for message in batch.messages:
                    self._receive(message)
        finally:
            for task in self._open.values():
                task.cancel()
            await asyncio.gather(*self._open.values(), return_exceptions=True)
            self._deactivate()

    async def _batches(self) -> AsyncIterator[pb.PluginBatch]:
        """Whatever is ready travels together; nothing waits for company."""
        while True:
            batch = [await self._outbox.get()]
            size = batch[0].ByteSize()
            while not self._outbox.empty():
                message = self._outbox.get_nowait()
                size += message.ByteSize()
                if size > MAX_BATCH_BYTES:
                    yield pb.PluginBatch(messages=batch)
                    batch, size = [], message.ByteSize()
                batch.append(message)
            yield pb.PluginBatch(messages=batch)

    def _receive(self, message: pb.BrokerMessage) -> None:
        if message.HasField("cancel"):
            if task := self._open.get(message.cancel.request_id):
                task.cancel()
        elif message.HasField("context_changed"):
            # Queued like the requests' tasks, so that it cannot overtake the Activate of its own batch.
            asyncio.get_running_loop().call_soon(self._change_context, message.context_changed)
        elif message.id != 0:
            task = self._open[message.id] = asyncio.create_task(self._handle(message))
            task.add_done_callback(partial(self._answer, message.id))

    def _answer(self, request_id: int, task: asyncio.Task[pb.PluginMessage]) -> None:
        del self._open[request_id]
        try:
            answer = task.result()
        except (Exception, asyncio.CancelledError) as error:
            answer = pb.PluginMessage(failure=to_failure(error))
        answer.id = request_id
        self._outbox.put_nowait(answer)

    async def _handle(self, request: pb.BrokerMessage) -> pb.PluginMessage:
        match request.WhichOneof("body"):
            case "activate":
                self._plugin = self._activate(request.activate.context)
                return pb.PluginMessage(registration=self._plugin.registration())
            case "execute":
                tool = self._active.tool(request.execute.name)
                call = self._call(request.id, request.execute.context)
                return self._result(await tool.run(json.loads(request.execute.input_json), call))
            case "health_check":
                return pb.PluginMessage(health=self._active.health())
            case "on_load":
                return self._result(self._active.on_load(self._call(request.id, request.on_load.context)))
            case "on_status":
                return self._result(self._active.on_status())
            case "run_command":
                return self._run_command(request.id, request.run_command)
            case "deactivate":
                self._deactivate()
                return pb.PluginMessage(result_json="{}")
            case _:
                raise RequestError(grpc.StatusCode.UNIMPLEMENTED, "This plugin does not know that request")

    @property
    def _active(self) -> Plugin:
        if self._plugin is None:
            raise RequestError(grpc.StatusCode.FAILED_PRECONDITION, "This plugin is not active")
        return self._plugin

    def _call(self, request_id: int, context: ToolExecutionContext) -> Call:
        def report(progress: Progress) -> None:
            self._outbox.put_nowait(pb.PluginMessage(id=request_id, progress=progress))

        return Call(context, self._channel, (self._authorization, ("tenon-call", context.call_id)), report)

    def _result(self, output: JsonObject) -> pb.PluginMessage:
        # NaN is not JSON. And a message too large for the transport would end the stream for every call.
        text = json.dumps(output, allow_nan=False, separators=(",", ":"))
        limit = self._active.context.max_payload_bytes
        if len(text) > limit:
            message = f"The output has {len(text)} bytes, and the limit is {limit}"
            raise RequestError(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
        return pb.PluginMessage(result_json=text)

    def _run_command(self, request_id: int, request: pb.RunCommand) -> pb.PluginMessage:
        command = self._active.command(request.name)
        exit_code = 0
        # Nothing is awaited meanwhile, so no other request can print into these.
        with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
            try:
                command.run(request.args, self._call(request_id, request.context))
            except SystemExit as stop:
                exit_code = int(stop.code or 0)
        output = pb.CommandOutput(stdout=stdout.getvalue().encode(), stderr=stderr.getvalue().encode())
        self._outbox.put_nowait(pb.PluginMessage(id=request_id, command_output=output))
        return pb.PluginMessage(exit_code=exit_code)

    def _change_context(self, context: pb.PluginContext) -> None:
        if self._plugin:
            self._plugin.context = context

    def _deactivate(self) -> None:
        plugin, self._plugin = self._plugin, None
        if plugin:
            plugin.deactivate()


def to_failure(error: BaseException) -> Failure:
    match error:
        case RequestError():
            code, message = error.code, str(error)
        case grpc.aio.AioRpcError():
            code, message = error.code(), error.details() or "The broker refused a request"
        case asyncio.CancelledError():
            code, message = grpc.StatusCode.CANCELLED, "The call was cancelled"
        case _:
            traceback.print_exception(error)
            code, message = grpc.StatusCode.UNKNOWN, f"{type(error).__name__}: {error}"
    return Failure(code=code.value[0], message=message)
