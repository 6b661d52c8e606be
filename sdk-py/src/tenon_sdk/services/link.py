"""The two ways to wait for the broker: by blocking the thread, or on the running event loop."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread
from typing import Any, Generic, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.reasons import Reason
from tenon_sdk.wire.channel import Channel, Response, Rpc
from tenon_sdk.wire.pipeline import Pipeline

# A stream of events has no end, so what a slow loop has not reached must wait in the broker.
READ_AHEAD_MESSAGES = 16

Item = TypeVar("Item")


class Inbox(Protocol[Item]):
    """Carries items from any thread to the one waiter."""

    def put(self, item: Item | None) -> None: ...

    async def get(self, timeout: float | None = None) -> Item | None:
        """Gives None after `timeout` seconds."""


class Connection:
    """A client has one, and all of a plugin's contexts share one."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.pipeline = Pipeline(channel)


class Link(ABC):
    """A connection, the open call that requests are made for, if any, and a way to wait."""

    def __init__(self, connection: Connection, call_id: str = "") -> None:
        self.connection = connection
        self.call_id = call_id

    @abstractmethod
    def inbox(self) -> Inbox[Any]: ...

    @abstractmethod
    async def unary(self, rpc: Rpc[Response], request: Message) -> Response: ...

    async def find(self, rpc: Rpc[Response], request: Message) -> Response | None:
        """None when the item does not exist. A stack that does not exist is still a failure."""
        try:
            return await self.unary(rpc, request)
        except TenonError as error:
            if error.code == Code.NOT_FOUND and error.reason != Reason.STACK_NOT_FOUND:
                return None
            raise

    async def wait(self, rpc: Rpc[Response], request: Message, timeout: float | None) -> Response:
        """For an RPC that answers when some work has ended. It is given up after `timeout` seconds."""
        return await self._outcome(self.connection.channel.start_unary(rpc, request, self.call_id), timeout)

    async def upload(self, rpc: Rpc[Response], requests: Iterator[Message]) -> Response:
        return await self._outcome(self.connection.channel.start_upload(rpc, requests, self.call_id))

    async def pages(self, rpc: Rpc[Response], request: Any) -> AsyncGenerator[Response, None]:
        while True:
            page: Any = await self.unary(rpc, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def stream(
        self, rpc: Rpc[Response], request: Message, cancellation: Cancellation | None = None
    ) -> AsyncGenerator[Response, None]:
        """A server stream's messages, until it ends or is cancelled."""
        inbox: Inbox[Response | TenonError] = self.inbox()
        stream = self.connection.channel.server_stream(rpc, request, self.call_id)
        room = Semaphore(READ_AHEAD_MESSAGES)

        def read() -> None:
            try:
                for message in stream:
                    inbox.put(message)
                    room.acquire()
                inbox.put(None)
            except TenonError as error:
                inbox.put(error)

        Thread(target=read, name="tenon-stream", daemon=True).start()
        try:
            with (cancellation or Cancellation()).listening(lambda _: inbox.put(None)):
                while (item := await inbox.get()) is not None:
                    if isinstance(item, TenonError):
                        raise item
                    room.release()
                    yield item
        finally:
            stream.cancel()
            # The thread may be waiting for room, and has to go on to see the cancellation.
            room.release()

    async def _outcome(self, future: "grpc.Future[Response]", timeout: float | None = None) -> Response:
        inbox = self.inbox()
        future.add_done_callback(inbox.put)
        try:
            if await inbox.get(timeout) is None:
                message = f"Gave up waiting after {timeout:g} s. The work goes on"
                raise TenonError(Code.DEADLINE_EXCEEDED, message, may_have_run=True)
            return future.result()
        except grpc.RpcError as status:
            raise self.connection.channel.error_of(status) from None
        finally:
            future.cancel()


class Blocking(Link):
    """Its coroutines block where others would suspend, so they finish in one step and need no loop."""

    def inbox(self) -> Inbox[Any]:
        return _ThreadInbox()

    async def unary(self, rpc: Rpc[Response], request: Message) -> Response:
        return self.connection.channel.unary(rpc, request, self.call_id)


class Awaited(Link):
    def inbox(self) -> Inbox[Any]:
        return _LoopInbox()

    async def unary(self, rpc: Rpc[Response], request: Message) -> Response:
        return await self._outcome(self.connection.channel.start_unary(rpc, request, self.call_id))


class _ThreadInbox(Generic[Item]):
    def __init__(self) -> None:
        self._items: SimpleQueue[Item | None] = SimpleQueue()

    def put(self, item: Item | None) -> None:
        self._items.put(item)

    async def get(self, timeout: float | None = None) -> Item | None:
        try:
            return self._items.get(timeout=None if timeout is None else max(timeout, 0))
        except Empty:
            return None


class _LoopInbox(Generic[Item]):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._items: asyncio.Queue[Item | None] = asyncio.Queue()

    def put(self, item: Item | None) -> None:
        # A closed loop has no waiter left, and the sender has others to serve.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._items.put_nowait, item)

    async def get(self, timeout: float | None = None) -> Item | None:
        if timeout is None:
            return await self._items.get()
        timer = self._loop.call_later(timeout, self._items.put_nowait, None)
        try:
            return await self._items.get()
        finally:
            timer.cancel()
