from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from threading import Condition, Lock

MAX_BATCH_BYTES = 1024 * 1024
# With this many messages waiting, the peer is not keeping up.
BACKLOG_MESSAGES = 256


@dataclass(slots=True)
class _Entry:
    data: bytes
    topic: Hashable


class Batcher:
    """The sending half of a batched stream. Any thread puts; gRPC's writer takes all that is ready.

    What is put is an encoded batch of one. Protobuf reads joined messages as one message with their
    lists joined, so a value that cannot be encoded fails its sender and never the stream.
    """

    def __init__(self) -> None:
        self._changed = Condition(Lock())
        self._entries: deque[_Entry] = deque()
        self._latest: dict[Hashable, _Entry] = {}
        self._waiting: list[Callable[[], object]] = []
        self._bytes = 0
        self._closed = False

    def put(self, data: bytes, *, topic: Hashable = None) -> None:
        """Behind a backlog, a message replaces the last unsent one of its topic."""
        with self._changed:
            if self._closed:
                return
            self._bytes += len(data)
            if len(self._entries) >= BACKLOG_MESSAGES and (stale := self._latest.get(topic)):
                self._bytes -= len(stale.data)
                stale.data = data
                return
            entry = _Entry(data, topic)
            if topic is not None:
                self._latest[topic] = entry
            self._entries.append(entry)
            self._changed.notify()

    def is_full(self, wake: Callable[[], object]) -> bool:
        """If it is, `wake` is called when there is room again, or the stream has ended."""
        with self._changed:
            full = self._bytes > MAX_BATCH_BYTES and not self._closed
            if full:
                self._waiting.append(wake)
            return full

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            self._wake()

    def batches(self) -> Iterator[bytes]:
        while batch := self._take():
            yield batch

    def _take(self) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: self._entries or self._closed)
            parts: list[bytes] = []
            size = 0
            while self._entries and (not parts or size + len(self._entries[0].data) <= MAX_BATCH_BYTES):
                entry = self._entries.popleft()
                if self._latest.get(entry.topic) is entry:
                    del self._latest[entry.topic]
                parts.append(entry.data)
                size += len(entry.data)
            self._bytes -= size
            if self._bytes <= MAX_BATCH_BYTES:
                self._wake()
        return b"".join(parts)

    def _wake(self) -> None:
        while self._waiting:
            self._waiting.pop()()
