"""What a plugin hands to protocol.serve, and what its handlers are given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from tenon.v1 import plugin_pb2 as pb
from tenon.v1.tools_pb2 import Progress, ToolDefinition, ToolExecutionContext

JsonObject = dict[str, Any]


class RequestError(Exception):
    """Fails one request with a code of the plugin's choice."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Call:
    """One open request, and the way back to the broker's services."""

    context: ToolExecutionContext
    channel: grpc.aio.Channel
    metadata: tuple[tuple[str, str], ...]
    report: Callable[[Progress], None]


@dataclass(frozen=True)
class Tool:
    definition: ToolDefinition
    run: Callable[[JsonObject, Call], Awaitable[JsonObject]]


@dataclass(frozen=True)
class Command:
    """`run` prints and exits as a program's main function does."""

    definition: pb.Command
    run: Callable[[Sequence[str], Call], None]


@dataclass
class Plugin:
    """What a plugin offers while it is active. Its hooks have harmless defaults."""

    context: pb.PluginContext
    tools: Sequence[Tool] = ()
    commands: Sequence[Command] = ()
    max_concurrency: int | None = None

    def tool(self, name: str) -> Tool:
        return {tool.definition.name: tool for tool in self.tools}[name]

    def command(self, name: str) -> Command:
        return {command.definition.name: command for command in self.commands}[name]

    def registration(self) -> pb.Registration:
        return pb.Registration(
            tools=[tool.definition for tool in self.tools],
            commands=[command.definition for command in self.commands],
            max_concurrency=self.max_concurrency,
        )

    def health(self) -> pb.PluginHealth:
        return pb.PluginHealth(healthy=True)

    def on_load(self, call: Call) -> JsonObject:
        return {}

    def on_status(self) -> JsonObject:
        return {}

    def deactivate(self) -> None:
        pass
