import os

from typing_extensions import Self

from tenon_sdk.home import current_home, operator_address
from tenon_sdk.services.link import Awaited, Blocking, Connection
from tenon_sdk.services.llm import Llm
from tenon_sdk.services.members import Mode
from tenon_sdk.services.services import Services
from tenon_sdk.wire.channel import Channel
from tenon_sdk.wire.tls import TlsFiles


class _ClientServices(Services[Mode]):
    @property
    def llm(self) -> Llm[Mode]:
        """Until a model is configured, its members fail and say which config key to set."""
        return Llm(self._link)


class Client(_ClientServices[Blocking]):
    """Calls the broker from plain code. Threads may share one.

    `address` and `token` default to TENON_ADDRESS and TENON_TOKEN, else to the operator's socket of the
    home folder, which needs no token. `as_client` lowers the operator to `client:<name>`.
    An address `tls://HOST:PORT` is encrypted, with the files in `tls`.
    It dials when it is first used, and again whenever the connection was lost.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        as_client: str | None = None,
        tls: TlsFiles | None = None,
    ) -> None:
        super().__init__(Blocking(_connect(address, token, as_client, tls)))

    def close(self) -> None:
        """Cancels whatever is open."""
        self._link.connection.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_ClientServices[Awaited]):
    """A `Client` whose members are awaited, on any asyncio loop."""

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        as_client: str | None = None,
        tls: TlsFiles | None = None,
    ) -> None:
        super().__init__(Awaited(_connect(address, token, as_client, tls)))

    async def close(self) -> None:
        """Cancels whatever is open."""
        self._link.connection.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _connect(
    address: str | None, token: str | None, as_client: str | None, tls: TlsFiles | None
) -> Connection:
    address = address or os.environ.get("TENON_ADDRESS") or operator_address(current_home())
    token = os.environ.get("TENON_TOKEN") if token is None else token
    return Connection(Channel(address, token=token, as_client=as_client, tls=tls))
