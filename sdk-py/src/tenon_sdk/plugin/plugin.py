from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import NoReturn, TypeVar, overload

from typing_extensions import Unpack

from tenon_sdk.gen.tenon.v1.plugin_pb2 import Hello
from tenon_sdk.plugin import process
from tenon_sdk.plugin.definitions import Command, Tool, ToolOptions
from tenon_sdk.plugin.handler import Function, Handler
from tenon_sdk.plugin.registry import Registry
from tenon_sdk.plugin.session import Session
from tenon_sdk.wire.channel import MAX_RECEIVE_BYTES, MAX_UINT32, build

PROTOCOL_VERSION = 1

Decorated = TypeVar("Decorated", bound=Function)


class Plugin:
    """Declare tools, commands and hooks with its decorators, then call `serve`.

    Every handler may be plain or async, and may take a `Context` or an `AsyncContext` accordingly.
    Plain ones run side by side on threads, or on `executor`: one with a single worker keeps them all on
    one thread. Async ones run on the main thread's loop. The broker queues calls past `max_concurrency`.
    """

    def __init__(
        self,
        name: str,
        *,
        version: str,
        description: str = "",
        capabilities: Sequence[str] = (),
        max_concurrency: int | None = None,
        executor: Executor | None = None,
        protocol_version: int = PROTOCOL_VERSION,
    ) -> None:
        if max_concurrency is not None and not 1 <= max_concurrency <= MAX_UINT32:
            raise ValueError(f"max_concurrency must be a whole number from 1, not {max_concurrency}")
        self._hello = build(
            Hello,
            name=name,
            version=version,
            description=description,
            capabilities=capabilities,
            protocol_version=protocol_version,
            max_receive_bytes=MAX_RECEIVE_BYTES,
            accepts_binary=True,
        )
        self._executor = executor
        self._registry = Registry(max_concurrency)
        self._hooks: dict[str, Handler] = {}

    @overload
    def tool(self, function: Decorated, /, **options: Unpack[ToolOptions]) -> Decorated: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[Decorated], Decorated]: ...
    def tool(self, function: Function | None = None, /, **options: Unpack[ToolOptions]) -> Function:
        """Adds a tool, before serving or at any time after."""
        if function is None:
            return lambda function: self.tool(function, **options)
        self._registry.add_tool(Tool(function, **options))
        return function

    @overload
    def command(
        self, function: Decorated, /, *, name: str | None = None, summary: str | None = None
    ) -> Decorated: ...
    @overload
    def command(
        self, /, *, name: str | None = None, summary: str | None = None
    ) -> Callable[[Decorated], Decorated]: ...
    def command(
        self, function: Function | None = None, /, *, name: str | None = None, summary: str | None = None
    ) -> Function:
        """Adds `tenon NAME`. The function takes the unparsed arguments, and may return an exit code."""
        if function is None:
            return lambda function: self.command(function, name=name, summary=summary)
        self._registry.add_command(Command(function, name=name, summary=summary))
        return function

    @property
    def tools(self) -> list[Tool]:
        return self._registry.tools

    def set_tools(self, tools: Iterable[Tool]) -> None:
        """Replaces all of the tools, during `activate` or at any time after."""
        self._registry.set_tools(tools)

    def set_commands(self, commands: Iterable[Command]) -> None:
        """Replaces all of the commands, during `activate` or at any time after."""
        self._registry.set_commands(commands)

    def activate(self, function: Decorated) -> Decorated:
        """Runs first. Raising fails the start."""
        return self._hook("activate", function)

    def deactivate(self, function: Decorated) -> Decorated:
        """Runs last, once. After SIGTERM or the broker's death, the process has 5 s left."""
        return self._hook("deactivate", function)

    def health(self, function: Decorated) -> Decorated:
        """Runs at each health check, and returns a bool or a `Health`."""
        return self._hook("health_check", function)

    def on_status(self, function: Decorated) -> Decorated:
        """Returns the plugin's part of the status. It may take the broker's, as a dict."""
        return self._hook("on_status", function)

    def on_load(self, function: Decorated) -> Decorated:
        """Returns the plugin's part of working memory. It may take the broker's, as a dict."""
        return self._hook("on_load", function)

    def on_context_change(self, function: Decorated) -> Decorated:
        """Runs after the active stack, the config or a secret changes."""
        return self._hook("context_changed", function)

    def serve(self) -> NoReturn:
        """Serves the broker that launched this process, then exits. Call it on the main thread."""
        process.serve(
            self._hello, lambda connection: Session(connection, self._registry, self._hooks, self._executor)
        )

    def _hook(self, request_kind: str, function: Decorated) -> Decorated:
        self._hooks[request_kind] = Handler(function)
        return function
