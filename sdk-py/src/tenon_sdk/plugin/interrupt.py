"""Ctrl-C for a plain command, which runs on a thread that no signal reaches."""

import ctypes
from collections.abc import Callable
from threading import Event, Lock, Thread, get_ident
from typing import TypeVar

from tenon_sdk.plugin.request import OpenRequest

# How long a cancelled command gets to end by itself. One that watches for cancellation gets longer.
GRACE_SECONDS = 0.2
WATCHING_GRACE_SECONDS = 2

Result = TypeVar("Result")


def run_interruptibly(request: OpenRequest, command: Callable[[], Result]) -> Result:
    """Raises KeyboardInterrupt in `command` once the request is cancelled.

    Python delivers it between two instructions, so a thread that waits in C code gets it when that wait ends.
    """
    thread = ctypes.c_ulong(get_ident())
    ended = Event()
    # Keeps the interrupt from reaching whatever this thread runs next.
    lock = Lock()

    def interrupt() -> None:
        ended.wait(WATCHING_GRACE_SECONDS if request.is_watched else GRACE_SECONDS)
        with lock:
            if not ended.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(KeyboardInterrupt))

    interrupter = Thread(target=interrupt, name="tenon-interrupt", daemon=True)
    with request.cancellation.listening(lambda _: interrupter.start()):
        try:
            return command()
        finally:
            with lock:
                ended.set()
