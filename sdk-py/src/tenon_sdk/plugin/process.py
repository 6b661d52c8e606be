"""The life of a plugin's process, from launch to exit."""

import asyncio
import faulthandler
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread, Timer
from typing import Any, NoReturn, TypeVar

from tenon_sdk.errors import TenonError
from tenon_sdk.gen.tenon.v1.plugin_pb2 import Hello
from tenon_sdk.plugin.session import Session
from tenon_sdk.services.link import Connection
from tenon_sdk.wire.channel import Channel

# How long a plugin lives on after its stream ends or it is told to stop.
STOP_SECONDS = 5
# How long threads and `atexit` functions get after deactivation.
EXIT_SECONDS = 1
STDERR_FILENO = 2

log = logging.getLogger("tenon")
Result = TypeVar("Result")


def serve(hello: Hello, open_session: Callable[[Connection], Session]) -> NoReturn:
    # The plugin's own children must not inherit the token.
    address, token = os.environ.get("TENON_ADDRESS"), os.environ.pop("TENON_TOKEN", None)
    if not (address and token):
        sys.exit(
            "TENON_ADDRESS and TENON_TOKEN are not set. The broker launches a plugin: try `tenon plugin add`"
        )
    _set_up_log()
    connection = Connection(Channel(address, token=token))
    sys.exit(asyncio.run(_live(hello, lambda: open_session(connection))))


async def _live(hello: Hello, open_session: Callable[[], Session]) -> int:
    session = open_session()
    told_to_stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, told_to_stop.set)

    def attend() -> bool:
        try:
            session.run(hello)
        except TenonError as error:
            log.warning("The stream to the broker ended: %s", error)
            return False
        finally:
            # From this thread, since a handler may be blocking the loop.
            _exit_after(STOP_SECONDS, 1)
        return True

    stream = _in_thread(attend)
    stream.add_done_callback(lambda _: told_to_stop.set())
    await told_to_stop.wait()
    ended_well = not stream.done() or stream.result()
    _exit_after(STOP_SECONDS, 1)
    code = 0 if await _in_thread(session.stop) and ended_well else 1
    _exit_after(EXIT_SECONDS, code)
    return code


def _in_thread(work: Callable[[], Result]) -> "asyncio.Future[Result]":
    """Unlike a pool's thread, this one does not hold up the interpreter's exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name="tenon-session", daemon=True).start()
    return asyncio.wrap_future(future)


def _exit_after(seconds: float, code: int) -> None:
    timer = Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()


class _LogPipe(io.FileIO):
    """The pipe breaks when the broker dies, and a line of log must not stop the saving of state."""

    def write(self, data: Any) -> int:
        with suppress(BrokenPipeError, ConnectionResetError):
            return super().write(data)
        return len(data)


def _set_up_log() -> None:
    for name in ("stdout", "stderr"):
        original = getattr(sys, f"__{name}__")
        original.reconfigure(line_buffering=True)
        # A stream that the plugin has put in place is its own business.
        if getattr(sys, name) is original:
            original.flush()
            pipe = io.BufferedWriter(_LogPipe(original.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, "utf-8", "backslashreplace", line_buffering=True))
    # A segfault in native code would otherwise end the process without a word.
    faulthandler.enable(STDERR_FILENO)
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
