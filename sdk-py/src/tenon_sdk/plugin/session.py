import logging
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from threading import Condition
from typing import Any

from tenon_sdk.errors import Code, TenonError, to_error
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as pb
from tenon_sdk.plugin.context import Runtime
from tenon_sdk.plugin.handler import Handler
from tenon_sdk.plugin.jobs import Jobs
from tenon_sdk.plugin.registry import Registry
from tenon_sdk.plugin.request import OpenRequest, encode
from tenon_sdk.plugin.runner import Job, Runner
from tenon_sdk.services.link import Connection
from tenon_sdk.wire.batcher import Batcher
from tenon_sdk.wire.channel import Rpc
from tenon_sdk.wire.status import to_failure

ATTACH = Rpc("PluginProtocol/Attach", pb.BrokerBatch)
# How long cancelled handlers get to end before the plugin is deactivated under them.
UNWIND_SECONDS = 1


class Session:
    """One Attach stream: says Hello, then answers every request exactly once."""

    def __init__(
        self,
        connection: Connection,
        registry: Registry,
        hooks: Mapping[str, Handler],
        executor: Executor | None,
    ) -> None:
        self._registry = registry
        self._runtime = Runtime(connection)
        self._jobs = Jobs(self._runtime, registry, hooks)
        self._runner = Runner(self._runtime, executor, self._settle)
        self._batcher = Batcher()
        self._changed = Condition()
        self._open: dict[int, OpenRequest] = {}
        self._stopping = False
        # Each is made when its step begins, and tells whether the step succeeded.
        self._steps: dict[str, Future[bool]] = {}

    def run(self, hello: pb.Hello) -> None:
        """Blocks until the stream ends, and raises if it ended badly."""
        self._batcher.put(encode(0, hello=hello))
        try:
            for batch in self._runtime.connection.channel.two_way_stream(ATTACH, self._batcher.batches()):
                for message in batch.messages:
                    self._receive(message)
        finally:
            self._batcher.close()

    def stop(self) -> bool:
        """Cancels what is open, then deactivates unless the broker has. Tells whether that went well."""
        with self._changed:
            self._stopping = True
            for request in list(self._open.values()):
                if request.kind != "deactivate":
                    request.cancellation.cancel(_stopping())
            self._changed.wait_for(lambda: not self._open, UNWIND_SECONDS)
        if "activate" not in self._steps:
            return True
        return self._deactivate(OpenRequest(pb.BrokerMessage(deactivate={}), self._batcher)).result()

    def _receive(self, message: pb.BrokerMessage) -> None:
        request = OpenRequest(message, self._batcher)
        if request.kind == "cancel":
            if target := self._open.get(message.cancel.request_id):
                target.cancellation.cancel(
                    TenonError(Code.CANCELLED, "The call was cancelled or ran out of time")
                )
        elif request.kind == "context_changed":
            self._runtime.update(message.context_changed)
            if activation := self._steps.get("activate"):
                activation.add_done_callback(lambda done: self._start(request) if done.result() else None)
        elif request.id:
            self._admit(request)

    def _admit(self, request: OpenRequest) -> None:
        with self._changed:
            self._open[request.id] = request
        if self._stopping and request.kind != "deactivate":
            self._end(request, _stopping())
        elif request.kind == "activate" and "activate" not in self._steps:
            self._steps["activate"] = Future()
            self._runtime.update(request.message.activate.context)
            self._start(request)
        elif request.kind == "activate" or "activate" not in self._steps:
            request.kind = ""
            self._end(request, TenonError(Code.FAILED_PRECONDITION, "A plugin is activated first, and once"))
        elif request.kind == "deactivate":
            self._deactivate(request)
        else:
            self._start(request)

    def _deactivate(self, request: OpenRequest) -> "Future[bool]":
        """However often it is asked for, the hook runs once, and only after a successful activation."""
        self._registry.withdraw()
        mine: Future[bool] = Future()
        step = self._steps.setdefault("deactivate", mine)

        def proceed(earlier: "Future[bool]") -> None:
            if step is mine and earlier.result():
                self._start(request)
            else:
                request.answer(result_json="{}")
                self._end(request, None)

        (self._steps["activate"] if step is mine else step).add_done_callback(proceed)
        return step

    def _start(self, request: OpenRequest) -> None:
        try:
            if job := self._jobs.plan(request):
                self._runner.start(request, job)
                return
        except Exception as error:
            self._end(request, to_error(error))
        else:
            self._end(request, None)

    def _settle(self, request: OpenRequest, job: Job, result: Any, raised: BaseException | None) -> None:
        try:
            if raised is not None:
                if not job.recover:
                    raise raised
                result = job.recover(raised)
            job.answer(result)
        except BaseException as error:
            if not request.cancellation.reason:
                # A TenonError is an answer that the author chose, and needs no stack trace.
                trace = None if isinstance(error, TenonError) else error
                logging.getLogger(f"tenon.{request.subject}").error("%r", error, exc_info=trace)
            self._end(request, request.cancellation.reason or error)
        else:
            self._end(request, None)

    def _end(self, request: OpenRequest, error: BaseException | None) -> None:
        if error is not None:
            try:
                request.answer(failure=to_failure(to_error(error)))
            except Exception as fault:
                request.answer(failure=to_failure(to_error(fault)))
        with self._changed:
            # The broker may reuse an id as soon as it has the answer.
            if self._open.get(request.id) is request:
                del self._open[request.id]
            if self._stopping:
                self._changed.notify_all()
        if (step := self._steps.get(request.kind)) and not step.done():
            step.set_result(error is None)


def _stopping() -> TenonError:
    return TenonError(Code.UNAVAILABLE, "The plugin is stopping")
