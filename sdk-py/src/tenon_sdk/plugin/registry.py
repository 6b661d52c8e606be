import logging
from collections.abc import Callable, Iterable
from threading import RLock

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as pb
from tenon_sdk.plugin.definitions import Command, PreparedTool, Tool

log = logging.getLogger("tenon")


class Registry:
    """A plugin's tools and commands. Once it is published, the broker hears of every change."""

    def __init__(self, max_concurrency: int | None) -> None:
        self._max_concurrency = max_concurrency
        self._lock = RLock()
        self._tools: dict[Tool, PreparedTool | None] = {}
        self._by_id: dict[str, PreparedTool] = {}
        self._commands: dict[str, Command] = {}
        self._plugin_name = ""
        self._on_change: Callable[[pb.Registration], None] | None = None

    @property
    def tools(self) -> list[Tool]:
        return list(self._tools)

    def add_tool(self, tool: Tool) -> None:
        with self._lock:
            self._tools[tool] = None
            self._changed()

    def set_tools(self, tools: Iterable[Tool]) -> None:
        with self._lock:
            self._tools = {tool: self._tools.get(tool) for tool in tools}
            self._changed()

    def add_command(self, command: Command) -> None:
        with self._lock:
            self.set_commands([*self._commands.values(), command])

    def set_commands(self, commands: Iterable[Command]) -> None:
        with self._lock:
            self._commands = {command.name: command for command in commands}
            self._changed()

    def publish(
        self,
        plugin_name: str,
        first: Callable[[pb.Registration], None],
        on_change: Callable[[pb.Registration], None],
    ) -> None:
        """No change can slip between the first registration and its sending."""
        with self._lock:
            self._plugin_name = plugin_name
            first(self._register())
            self._on_change = on_change

    def withdraw(self) -> None:
        self._on_change = None

    def tool(self, execute: pb.Execute) -> PreparedTool:
        tool_id = self._id(execute.namespace, execute.name)
        if tool := self._by_id.get(tool_id):
            return tool
        raise TenonError(Code.NOT_FOUND, f"The plugin no longer has the tool {tool_id}")

    def command(self, name: str) -> Command:
        if command := self._commands.get(name):
            return command
        raise TenonError(Code.NOT_FOUND, f"The plugin has no command {name}")

    def _id(self, namespace: str, name: str) -> str:
        return f"{namespace or self._plugin_name}.{name}"

    def _changed(self) -> None:
        if on_change := self._on_change:
            on_change(self._register())

    def _register(self) -> pb.Registration:
        """Hints are read this late so that they may name classes defined below their function."""
        by_id: dict[str, PreparedTool] = {}
        for tool, known in self._tools.items():
            try:
                self._tools[tool] = prepared = known or PreparedTool(tool)
                tool_id = self._id(prepared.definition.namespace, tool.name)
                if by_id.setdefault(tool_id, prepared) is not prepared:
                    raise ValueError(f"another tool has the id {tool_id}")
            except Exception as error:
                log.error("The tool %s is left out: %s", tool.name, error)
        self._by_id = by_id
        return pb.Registration(
            tools=[tool.definition for tool in by_id.values()],
            commands=[pb.Command(name=each.name, summary=each.summary) for each in self._commands.values()],
            max_concurrency=self._max_concurrency,
        )
