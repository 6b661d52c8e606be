from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from tenon_sdk.errors import Code, TenonError


class Cancellation:
    """A signal with a reason, which any thread may give."""

    def __init__(self) -> None:
        self.reason: TenonError | None = None
        self._lock = Lock()
        self._listeners: list[Callable[[TenonError], object]] = []

    def cancel(self, reason: TenonError | None = None) -> None:
        with self._lock:
            if self.reason:
                return
            self.reason = reason or TenonError(Code.CANCELLED, "The call was cancelled", may_have_run=True)
            listeners = list(self._listeners)
        for listener in listeners:
            listener(self.reason)

    def check(self) -> None:
        """Raises the reason, if there is one."""
        if self.reason:
            raise self.reason

    @contextmanager
    def listening(self, listener: Callable[[TenonError], object]) -> Iterator[None]:
        """Calls `listener`, on the thread that cancels, if that happens before the block ends."""
        with self._lock:
            reason = self.reason
            self._listeners.append(listener)
        try:
            if reason:
                listener(reason)
            yield
        finally:
            with self._lock:
                self._listeners.remove(listener)
