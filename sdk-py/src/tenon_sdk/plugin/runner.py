import asyncio
import inspect
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tenon_sdk.plugin.context import CURRENT, AsyncContext, Context, Runtime
from tenon_sdk.plugin.request import OpenRequest
from tenon_sdk.services.link import Awaited, Blocking


@dataclass(slots=True)
class Job:
    """The author's code for one request, and what to do with its outcome."""

    is_async: bool
    call: Callable[[Context | AsyncContext], Any]
    answer: Callable[[Any], None]
    recover: Callable[[BaseException], Any] | None = None
    """Turns what was raised into a result, or raises."""


Settle = Callable[[OpenRequest, Job, Any, BaseException | None], None]


class Runner:
    """Runs plain handlers on threads and async ones on the loop, so that neither holds up the stream."""

    def __init__(self, runtime: Runtime, executor: Executor | None, settle: Settle) -> None:
        self._runtime = runtime
        self._loop = asyncio.get_running_loop()
        # The broker bounds the calls in flight, and a thread starts only when none is idle.
        self._executor = executor or ThreadPoolExecutor(sys.maxsize, thread_name_prefix="tenon-handler")
        self._settle = settle
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, request: OpenRequest, job: Job) -> None:
        if job.is_async:
            self._loop.call_soon_threadsafe(self._spawn, request, job)
        else:
            self._executor.submit(self._run_plain, request, job)

    def _run_plain(self, request: OpenRequest, job: Job) -> None:
        context = Context(Blocking(self._runtime.connection, request.call.call_id), self._runtime, request)
        token = CURRENT.set(context)
        try:
            request.cancellation.check()
            result = job.call(context)
        except BaseException as error:
            self._settle(request, job, None, error)
        else:
            if inspect.isawaitable(result):
                # A lambda or a plain decorator stood in front of an async function.
                self.start(request, Job(True, lambda _: result, job.answer, job.recover))
            else:
                self._settle(request, job, result, None)
        finally:
            CURRENT.reset(token)

    def _spawn(self, request: OpenRequest, job: Job) -> None:
        task = self._loop.create_task(self._run_async(request, job))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run_async(self, request: OpenRequest, job: Job) -> None:
        link = Awaited(self._runtime.connection, request.call.call_id)
        context = AsyncContext(link, self._runtime, request)
        CURRENT.set(context)
        task: Any = asyncio.current_task()
        try:
            request.cancellation.check()
            with request.cancellation.listening(lambda _: self._loop.call_soon_threadsafe(task.cancel)):
                result = await job.call(context)
        except BaseException as error:
            self._settle(request, job, None, error)
        else:
            self._settle(request, job, result, None)
