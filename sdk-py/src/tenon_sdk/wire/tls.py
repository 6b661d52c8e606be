import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class TlsFiles:
    """Paths of PEM files, for a `tls://HOST:PORT` address.

    `ca` signed the daemon's certificate; without it the usual public authorities are trusted. `cert` and
    `key` are the client's own, for a daemon that asks. They default to TENON_TLS_CA, TENON_TLS_CERT and
    TENON_TLS_KEY.
    """

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None


def target_of(address: str, given: TlsFiles) -> tuple[str, grpc.ChannelCredentials | None]:
    """The gRPC target of an address, and its credentials if it is encrypted."""
    # The variables are for remote daemons, and must not keep a program from the local one.
    env = {} if address.startswith("unix:") else dict(os.environ)
    ca = given.ca or env.get("TENON_TLS_CA")
    cert = given.cert or env.get("TENON_TLS_CERT")
    key = given.key or env.get("TENON_TLS_KEY")
    if not address.startswith("tls://"):
        if ca or cert or key:
            raise _invalid(f"TLS files are set, but {address} would not be encrypted: use tls://HOST:PORT")
        return address, None
    endpoint = address.removeprefix("tls://")
    if not re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w.-]+):\d{1,5}", endpoint):
        raise TenonError(
            Code.INVALID_ARGUMENT, f"{address} is not tls://HOST:PORT", reason=Reason.INVALID_ADDRESS
        )
    if bool(cert) != bool(key):
        raise _invalid("A client certificate and its key go together (TENON_TLS_CERT and TENON_TLS_KEY)")
    credentials = grpc.ssl_channel_credentials(_read("CA", ca), _read("key", key), _read("certificate", cert))
    # gRPC takes any bytes, and says only at each call that the channel is broken.
    checker = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            checker.load_verify_locations(ca)
    except ssl.SSLError as error:
        raise _invalid(f"The TLS CA {ca} cannot be used: {error}") from None
    try:
        if cert:
            checker.load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise _invalid(f"The TLS certificate {cert} and key {key} cannot be used: {error}") from None
    return f"dns:///{endpoint}", credentials


def _read(what: str, path: str | os.PathLike[str] | None) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise _invalid(f"The TLS {what} {path} cannot be used: {error.strerror}") from None


def _invalid(message: str) -> TenonError:
    return TenonError(Code.INVALID_ARGUMENT, message, reason=Reason.INVALID_TLS)
