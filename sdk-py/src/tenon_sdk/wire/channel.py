import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.wire.status import from_status, never_connected
from tenon_sdk.wire.tls import TlsFiles, target_of

MAX_RECEIVE_BYTES = 2**31 - 1
MAX_UINT32 = 2**32 - 1

# A gRPC target on this machine, which a proxy would take for its own.
_LOOPBACK = re.compile(
    r"(dns:(//[^/]*/)?|ipv[46]:/*)?"
    r"(localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[([0:]+1?|::ffff:127(\.\d+){3})\])(:\d+)?",
    re.IGNORECASE,
)
# A broker whose machine is gone closes no connection, so only an unanswered ping ends a wait for it.
_KEEP_ALIVE = {
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    # Newer versions of gRPC time a ping by this instead.
    "grpc.http2.ping_timeout_ms": 20_000,
    # By default, the pings stop after two in a wait that sends nothing.
    "grpc.http2.max_pings_without_data": 0,
}

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)


@dataclass(frozen=True)
class Rpc(Generic[Response]):
    """A method of the package tenon.v1, as in `Rpc("TrustService/GetTrust", GetTrustResponse)`."""

    name: str
    response: type[Response]

    @property
    def path(self) -> str:
        return f"/tenon.v1.{self.name}"


def build(kind: type[Request], /, **fields: Any) -> Request:
    """A message from a user's values. None leaves a field out, and a bad value is refused by name."""
    message = kind()
    for name, value in fields.items():
        if value is None:
            continue
        try:
            # Protobuf would take a string for a list of its letters.
            if isinstance(value, str) and kind.DESCRIPTOR.fields_by_name[name].is_repeated:
                raise TypeError("it takes a list, not a string")
            is_time = kind.DESCRIPTOR.fields_by_name[name].message_type is Timestamp.DESCRIPTOR
            message.MergeFrom(kind(**{name: _timestamp(value) if is_time else value}))
        except (TypeError, ValueError, OverflowError) as error:
            raise TenonError(Code.INVALID_ARGUMENT, f"Bad value for {name}: {error}") from None
    return message


def _timestamp(time: object) -> Timestamp:
    if not isinstance(time, datetime):
        raise TypeError(f"it takes a datetime, not {type(time).__name__}")
    timestamp = Timestamp()
    # Protobuf would take a naive time for UTC, where the rest of Python takes it for local time.
    timestamp.FromDatetime(time.astimezone(timezone.utc))
    return timestamp


class Channel:
    """One connection to a broker. It belongs to no thread or event loop."""

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        as_client: str | None = None,
        tls: TlsFiles | None = None,
    ) -> None:
        self._address, self._credentials = target_of(address, tls or TlsFiles())
        self._metadata: tuple[tuple[str, str], ...] = ()
        if token:
            self._metadata += (("authorization", f"Bearer {token}"),)
        if as_client is not None:
            self._metadata += (("tenon-as", as_client),)
        self._closed = False
        self._channel = self._dial()

    @property
    def closed(self) -> bool:
        return self._closed

    def unary(self, rpc: Rpc[Response], request: Message, call_id: str) -> Response:
        send: Any = self._open().unary_unary(rpc.path, None, rpc.response.FromString)
        try:
            response: Response = send(request.SerializeToString(), metadata=self._headers(call_id))
        except grpc.RpcError as status:
            raise self.error_of(status) from None
        return response

    def start_unary(self, rpc: Rpc[Response], request: Message, call_id: str) -> "grpc.Future[Response]":
        send: Any = self._open().unary_unary(rpc.path, None, rpc.response.FromString)
        future: grpc.Future[Response] = send.future(
            request.SerializeToString(), metadata=self._headers(call_id)
        )
        return future

    def start_upload(
        self, rpc: Rpc[Response], requests: Iterator[Message], call_id: str
    ) -> "grpc.Future[Response]":
        """Another thread takes the requests, no faster than the broker reads them."""
        send: Any = self._open().stream_unary(rpc.path, None, rpc.response.FromString)
        future: grpc.Future[Response] = send.future(
            (request.SerializeToString() for request in requests), metadata=self._headers(call_id)
        )
        return future

    def server_stream(self, rpc: Rpc[Response], request: Message, call_id: str) -> "Stream[Response]":
        send: Any = self._open().unary_stream(rpc.path, None, rpc.response.FromString)
        return Stream(self, send(request.SerializeToString(), metadata=self._headers(call_id)))

    def two_way_stream(self, rpc: Rpc[Response], requests: Iterator[bytes]) -> "Stream[Response]":
        send: Any = self._open().stream_stream(rpc.path, None, rpc.response.FromString)
        return Stream(self, send(requests, metadata=self._metadata))

    def error_of(self, status: grpc.RpcError) -> TenonError:
        # A channel that is backing off fails every RPC, even once the broker is back. A new one tries now.
        if never_connected(status) and not self._closed:
            self._channel = self._dial()
        return from_status(status)

    def close(self) -> None:
        """Cancels the RPCs that are still open."""
        self._closed = True
        self._channel.close()

    def _open(self) -> grpc.Channel:
        if self._closed:
            raise TenonError(Code.FAILED_PRECONDITION, "The connection to the broker was closed")
        return self._channel

    def _headers(self, call_id: str) -> tuple[tuple[str, str], ...]:
        return (*self._metadata, ("tenon-call", call_id)) if call_id else self._metadata

    def _dial(self) -> grpc.Channel:
        options: dict[str, int | str] = {
            "grpc.max_receive_message_length": -1,
            "grpc.enable_retries": 0,
            "grpc.enable_channelz": 0,
            "grpc.use_local_subchannel_pool": 1,
        }
        if self._address.startswith("unix:"):
            # A path is not a valid authority, and a proxy cannot reach one.
            options |= {"grpc.default_authority": "localhost", "grpc.enable_http_proxy": 0}
        else:
            options.update(_KEEP_ALIVE)
        if _LOOPBACK.fullmatch(self._address):
            options["grpc.enable_http_proxy"] = 0
        if self._credentials:
            return grpc.secure_channel(self._address, self._credentials, list(options.items()))
        return grpc.insecure_channel(self._address, list(options.items()))


class Stream(Generic[Response]):
    """The messages of an RPC. Reading them blocks, and fails with a TenonError."""

    def __init__(self, channel: Channel, call: Any) -> None:
        self._channel = channel
        self._call = call

    def __iter__(self) -> Iterator[Response]:
        try:
            yield from self._call
        except grpc.RpcError as status:
            raise self._channel.error_of(status) from None

    def cancel(self) -> None:
        self._call.cancel()
