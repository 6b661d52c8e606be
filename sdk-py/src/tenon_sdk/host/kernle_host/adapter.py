"""Presents a Kernle plugin as an SDK plugin."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from tenon_sdk import Command, Context, Health, Plugin, Tool
from tenon_sdk.host.internals import advising, with_advice
from tenon_sdk.host.kernle_host.commands import CommandLine, callers_terminal
from tenon_sdk.host.kernle_host.context import PluginContext
from tenon_sdk.host.kernle_host.hooks import part_of
from tenon_sdk.host.kernle_host.protocols import PROTOCOL_VERSION
from tenon_sdk.host.shapes import ANY_NAME
from tenon_sdk.host.signatures import adapt_handler

log = logging.getLogger("tenon.host")


def adapt_plugin(construct: Callable[[], object]) -> Plugin:
    """Such plugins assume one thread, so the constructor runs on the same one as every method."""
    thread = ThreadPoolExecutor(1, thread_name_prefix="tenon-plugin")
    return thread.submit(lambda: _Adapter(construct(), thread).plugin).result()


class _Adapter:
    def __init__(self, guest: object, thread: Executor) -> None:
        self._guest = guest
        self._faults: list[str] = []
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self.plugin = Plugin(
            ANY_NAME,
            version=str(getattr(guest, "version", "0.0.0")),
            description=getattr(guest, "description", ""),
            capabilities=list(self._call("capabilities") or ()),
            protocol_version=getattr(guest, "protocol_version", PROTOCOL_VERSION),
            executor=thread,
        )
        self.plugin.activate(self._activate)
        self.plugin.deactivate(lambda: self._call("deactivate"))
        self.plugin.health(self._health)
        if hasattr(guest, "on_load"):
            self.plugin.on_load(lambda load: part_of(partial(self._call, "on_load"), load))
        if hasattr(guest, "on_status"):
            self.plugin.on_status(lambda status: part_of(partial(self._call, "on_status"), status))

    def _call(self, name: str, *args: object) -> Any:
        """Gives None for a method that is missing."""
        method = getattr(self._guest, name, None)
        return self._run(method, *args) if method else None

    def _run(self, function: Callable[..., object], *args: object) -> Any:
        with advising():
            return self._finish(function(*args))

    def _finish(self, result: object) -> Any:
        """An async method stays on this thread too, and ends before the next begins."""
        return self._loop.run_until_complete(result) if inspect.isawaitable(result) else result

    def _activate(self, context: Context) -> None:
        core = PluginContext(context)
        self._call("activate", core)
        with self._surviving("register_tools"):
            self.plugin.set_tools(self._tools())
        with self._surviving("register_cli"):
            command_line = CommandLine(partial(self._call, "register_cli"))
            self.plugin.set_commands(
                self._command(command_line, name, core) for name in command_line.summaries
            )

    @contextmanager
    def _surviving(self, step: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            log.exception("%s failed", step)
            self._faults.append(with_advice(f"{step} failed: {error}", error))

    def _tools(self) -> list[Tool]:
        tools = []
        for definition in self._call("register_tools") or ():
            with self._surviving(f"The tool {definition.name}"):
                tools.append(self._tool(definition))
        return tools

    def _tool(self, definition: Any) -> Tool:
        if not callable(definition.handler):
            raise TypeError("it has no handler")
        schema = definition.input_schema or {}
        handler = adapt_handler(definition.handler, schema)
        return Tool(
            lambda inputs: self._run(handler, inputs),
            name=definition.name,
            description=definition.description,
            input_schema=schema,
        )

    def _command(self, command_line: CommandLine, name: str, core: PluginContext) -> Command:
        def run(args: list[str], context: Context) -> int:
            with callers_terminal(context.stdout.write, context.stderr.write, context.working_directory):
                handle_cli = getattr(self._guest, "handle_cli", None)
                with advising():
                    return command_line.run([name, *args], handle_cli, core, self._finish)

        return Command(run, name=name, summary=command_line.summaries[name])

    def _health(self) -> Health | bool:
        if self._faults:
            return Health(False, "; ".join(self._faults))
        health = self._call("health_check")
        if health is None or isinstance(health, bool):
            return health is not False
        return Health(health.healthy, getattr(health, "message", "") or "", getattr(health, "details", None))
