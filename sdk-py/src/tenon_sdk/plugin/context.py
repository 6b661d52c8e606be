import logging
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as pb
from tenon_sdk.gen.tenon.v1.tools_pb2 import SERVICE_KIND_LLM
from tenon_sdk.jsontext import JsonObject, parse_object
from tenon_sdk.plugin.request import OpenRequest, encode
from tenon_sdk.services.link import Awaited, Blocking, Connection
from tenon_sdk.services.llm import Llm
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.services.records import read_field
from tenon_sdk.services.services import Services

OUTPUT_CHUNK_BYTES = 64 * 1024


class Runtime:
    """What all of a plugin's contexts share: the connection, and the broker's latest word."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.update(pb.PluginContext())

    def update(self, message: pb.PluginContext) -> None:
        self.message = message
        self.config = parse_object(message.config_json)
        self.settings = parse_object(message.settings_json)


class CommandOutput(Service[Mode]):
    """A command's stdout or stderr. In a plain handler it suits `print(file=...)`."""

    def __init__(self, link: Mode, request: OpenRequest, name: str) -> None:
        super().__init__(link)
        self._request = request
        self._name = name

    @member
    async def write(self, data: str | bytes) -> int:
        """Goes no faster than the reader reads, and raises once the command is cancelled."""
        request = self._request
        encoded = data.encode(errors="surrogateescape") if isinstance(data, str) else data
        for start in range(0, len(encoded), OUTPUT_CHUNK_BYTES):
            request.cancellation.check()
            if request.answered:
                raise TenonError(Code.FAILED_PRECONDITION, "The command has ended")
            chunk = {self._name: encoded[start : start + OUTPUT_CHUNK_BYTES]}
            request.batcher.put(encode(request.id, command_output=chunk))
            await self._wait_for_room()
        return len(data)

    def flush(self) -> None:
        """Nothing is held back."""

    async def _wait_for_room(self) -> None:
        inbox = self._link.inbox()
        if self._request.batcher.is_full(lambda: inbox.put(None)):
            await inbox.get()


class BaseContext(Services[Mode]):
    """What a handler knows and may use.

    What a call's context asks of the broker has that call's stack and deadline, and ends with it.
    The context of `activate` stays current, so keep that one for background work.
    """

    def __init__(self, link: Mode, runtime: Runtime, request: OpenRequest) -> None:
        super().__init__(link)
        self._runtime = runtime
        self._request = request

    @property
    def blocking(self) -> "Context":
        """The same context, for plain code."""
        return Context(Blocking(self._link.connection, self._link.call_id), self._runtime, self._request)

    @property
    def awaitable(self) -> "AsyncContext":
        """The same context, for async code."""
        return AsyncContext(Awaited(self._link.connection, self._link.call_id), self._runtime, self._request)

    @property
    def core_id(self) -> str:
        return self._runtime.message.core_id

    @property
    def plugin_name(self) -> str:
        """The name that the broker launched the plugin under."""
        return self._runtime.message.plugin_name

    @property
    def active_stack_id(self) -> str | None:
        return self._runtime.message.active_stack_id or None

    @property
    def settings(self) -> JsonObject:
        """The broker's settings for all tools."""
        return self._runtime.settings

    @property
    def log(self) -> logging.Logger:
        return logging.getLogger(f"tenon.{self._request.subject}")

    def get_data_dir(self) -> Path:
        """A folder that exists, belongs to this plugin and outlives it."""
        return Path(self._runtime.message.data_dir)

    def get_config(self, key: str, default: Any = None) -> Any:
        return self._runtime.config.get(key, default)

    def get_secret(self, key: str) -> str | None:
        return self._runtime.message.secrets.get(key)

    @property
    def caller(self) -> str:
        """`operator`, `client:<name>` or `plugin:<name>`. Empty outside a call."""
        return self._request.call.caller

    @property
    def stack_id(self) -> str | None:
        """The stack that the call works on; outside a call, the active one."""
        return (self._request.call.stack_id or None) if self._link.call_id else self.active_stack_id

    @property
    def llm(self) -> Llm[Mode] | None:
        """None until a model is configured."""
        offer = self._request.call if self._link.call_id else self._runtime.message
        return Llm(self._link) if SERVICE_KIND_LLM in offer.services else None

    @property
    def thinking_mode(self) -> str | None:
        mode: str | None = read_field(self._request.call, "thinking_mode")
        return mode

    @property
    def timeout_ms(self) -> int:
        """The time that was left when the broker sent the call."""
        return self._request.call.timeout_ms

    @property
    def traceparent(self) -> str:
        """W3C trace context; empty when tracing is off."""
        return self._request.call.traceparent

    @property
    def cancellation(self) -> Cancellation:
        """Given when the call is cancelled or out of time, or the plugin is stopping."""
        self._request.is_watched = True
        return self._request.cancellation

    @property
    def cancelled(self) -> bool:
        return self.cancellation.reason is not None

    @member
    async def sleep(self, seconds: float) -> None:
        """Waits, but raises as soon as the call is cancelled."""
        inbox = self._link.inbox()
        with self.cancellation.listening(inbox.put):
            await inbox.get(seconds)
        self.cancellation.check()

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        """Tells a tool's caller how far it has come. It never waits, and is cheap enough for any loop."""
        self._only_in("execute", "progress").progress(done, total, message)

    @property
    def input_json(self) -> str:
        """A tool's input as JSON text, with every number exact and base64 for each binary value."""
        return self._only_in("execute", "input_json").input_json

    @property
    def workflow_state(self) -> JsonObject:
        """The outputs of earlier workflow steps, by step id. Empty outside a workflow."""
        if not self._request.reads_workflow_state:
            message = "To read workflow_state, define the tool with reads_workflow_state=True"
            raise TenonError(Code.FAILED_PRECONDITION, message)
        return parse_object(self._request.call.workflow_state_json)

    @property
    def working_directory(self) -> Path:
        """Where the user ran the command."""
        return Path(self._only_in("run_command", "working_directory").message.run_command.working_directory)

    @property
    def stdout(self) -> CommandOutput[Mode]:
        return CommandOutput(self._link, self._only_in("run_command", "stdout"), "stdout")

    @property
    def stderr(self) -> CommandOutput[Mode]:
        return CommandOutput(self._link, self._only_in("run_command", "stderr"), "stderr")

    def _only_in(self, kind: str, name: str) -> OpenRequest:
        if self._request.kind != kind:
            owner = "tool" if kind == "execute" else "command"
            raise TenonError(Code.FAILED_PRECONDITION, f"Only a {owner}'s context has {name}")
        return self._request


class Context(BaseContext[Blocking]):
    """The context of a plain handler."""


class AsyncContext(BaseContext[Awaited]):
    """The context of an async handler: whatever asks the broker is awaited."""


CURRENT: ContextVar[Context | AsyncContext | None] = ContextVar("tenon_context", default=None)


def current_context() -> Context | None:
    """The context of the handler that this thread or task is running, if any."""
    context = CURRENT.get()
    return context.blocking if isinstance(context, AsyncContext) else context
