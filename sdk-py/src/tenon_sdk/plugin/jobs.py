import logging
from collections.abc import Callable, Mapping
from typing import Any

from tenon_sdk.errors import Code, TenonError, to_error
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as pb
from tenon_sdk.gen.tenon.v1.tools_pb2 import Payload
from tenon_sdk.jsontext import parse_object, stringify, stringify_result
from tenon_sdk.payload import inline_payload
from tenon_sdk.plugin.context import AsyncContext, Context, Runtime
from tenon_sdk.plugin.definitions import Health
from tenon_sdk.plugin.handler import Handler
from tenon_sdk.plugin.interrupt import run_interruptibly
from tenon_sdk.plugin.registry import Registry
from tenon_sdk.plugin.request import OpenRequest, encode
from tenon_sdk.plugin.runner import Job
from tenon_sdk.wire.status import sendable


class Jobs:
    """For each kind of request, which of the author's code runs and how its result is sent."""

    def __init__(self, runtime: Runtime, registry: Registry, hooks: Mapping[str, Handler]) -> None:
        self._runtime = runtime
        self._registry = registry
        self._hooks = hooks

    def plan(self, request: OpenRequest) -> Job | None:
        """Gives None when there is nothing to run, having answered."""
        message = request.message
        match request.kind:
            case "execute":
                return self._execute(request)
            case "run_command":
                return self._run_command(request)
            case "activate":
                return self._hook(request, lambda _: self._publish(request))
            case "deactivate" | "context_changed":
                return self._hook(request, lambda _: request.answer(result_json="{}"))
            case "health_check":
                job = self._hook(request, lambda health: request.answer(health=self._health(health)))
                if job:
                    job.recover = _unhealthy
                return job
            case "on_status" | "on_load" if request.kind in self._hooks:
                seen = parse_object(message.on_status.status_json or message.on_load.load_json)
                return self._hook(request, lambda part: self._result(request, stringify_result(part)), seen)
        raise TenonError(Code.UNIMPLEMENTED, "The plugin does not implement this request")

    def _hook(self, request: OpenRequest, answer: Callable[[Any], None], *values: object) -> Job | None:
        if hook := self._hooks.get(request.kind):
            return Job(hook.is_async, lambda context: hook.call(context, *values), answer)
        answer(None)
        return None

    def _publish(self, request: OpenRequest) -> None:
        self._registry.publish(
            self._runtime.message.plugin_name,
            first=lambda registration: request.answer(registration=registration),
            on_change=lambda registration: request.batcher.put(encode(0, registration=registration)),
        )

    def _execute(self, request: OpenRequest) -> Job:
        tool = self._registry.tool(request.message.execute)
        request.reads_workflow_state = tool.definition.reads_workflow_state
        write = tool.output_with_binary if request.message.execute.accepts_binary else tool.output_json
        return Job(
            tool.handler.is_async,
            lambda context: tool.call(context, request.input),
            lambda result: self._result(request, write(result)),
        )

    def _run_command(self, request: OpenRequest) -> Job:
        run = request.message.run_command
        handler = self._registry.command(run.name).handler

        def recover(error: BaseException) -> object:
            """`sys.exit` and argparse end the command, not the plugin."""
            if not isinstance(error, SystemExit):
                raise error
            if not isinstance(error.code, str):
                return error.code
            output = pb.CommandOutput(stderr=f"{sendable(error.code)}\n".encode())
            request.batcher.put(encode(request.id, command_output=output))
            return 1

        def call(context: Context | AsyncContext) -> object:
            if handler.is_async:
                return handler.call(context, list(run.args))
            return run_interruptibly(request, lambda: handler.call(context, list(run.args)))

        return Job(handler.is_async, call, lambda code: request.answer(exit_code=_exit_code(code)), recover)

    def _health(self, health: Health | bool | None) -> pb.PluginHealth:
        if health is None or isinstance(health, bool):
            return pb.PluginHealth(healthy=health is not False)
        try:
            details = stringify(health.details) if health.details else ""
        except TenonError as error:
            return self._health(_unhealthy(error))
        self._check_size(details)
        return pb.PluginHealth(
            healthy=bool(health.healthy), message=sendable(health.message), details_json=details
        )

    def _result(self, request: OpenRequest, output: str | Payload) -> None:
        if isinstance(output, str):
            request.answer(result_json=self._check_size(output))
        elif output.ByteSize() <= self._runtime.message.max_payload_bytes:
            request.answer(result=output)
        else:
            # The limit counts the text with base64, which may still fit if long paths made the Payload large.
            self._result(request, inline_payload(output))

    def _check_size(self, text: str) -> str:
        """The broker enforces its limit, but a message of over twice that could end the stream instead."""
        limit = self._runtime.message.max_payload_bytes
        if len(text) * 4 <= limit * 2 or (size := len(text.encode())) <= limit * 2:
            return text
        message = f"The output has {size} bytes; limits.max_payload_bytes allows {limit}"
        raise TenonError(Code.RESOURCE_EXHAUSTED, message)


def _unhealthy(error: BaseException) -> Health:
    logging.getLogger("tenon.health_check").error("The check failed", exc_info=error)
    return Health(False, to_error(error).message)


def _exit_code(code: object) -> int:
    if not isinstance(code, int):
        return 0
    if 0 <= code <= 255:
        return int(code)
    raise TenonError(Code.INTERNAL, f"The command returned {code}; an exit code is from 0 to 255")
