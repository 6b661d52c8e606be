from typing import Any

import grpc

from tenon_sdk.errors import Code, TenonError, Violation
from tenon_sdk.gen.tenon.v1 import tools_pb2 as pb

MAX_TEXT_LENGTH = 16 * 1024
MAX_DETAILS_LENGTH = 512 * 1024
MAX_VIOLATIONS = 20


def to_failure(error: TenonError) -> pb.Failure:
    """Bounded and well typed whatever was raised, since a message that is too large ends the stream."""
    violations = [
        pb.Violation(path=sendable(each.path), message=sendable(each.message))
        for each in error.violations[:MAX_VIOLATIONS]
    ]
    details = error.details_json if len(error.details_json) <= MAX_DETAILS_LENGTH else ""
    return pb.Failure(
        code=error.code, message=sendable(error.message), violations=violations, details_json=details
    )


def sendable(text: object) -> str:
    """Protobuf refuses lone surrogates, which Python puts in the names of undecodable files."""
    return str(text)[:MAX_TEXT_LENGTH].encode(errors="replace").decode()


def from_failure(failure: pb.Failure) -> TenonError:
    return TenonError(
        Code(failure.code),
        failure.message,
        reason=failure.reason,
        violations=[Violation(each.path, each.message) for each in failure.violations],
        details_json=failure.details_json,
        may_have_run=failure.may_have_run,
    )


def from_status(status: grpc.RpcError) -> TenonError:
    trailers: Any = status.trailing_metadata()
    for key, value in trailers or ():
        if key == "grpc-status-details-bin" and isinstance(value, bytes):
            failure = pb.Failure()
            if any(packed.Unpack(failure) for packed in pb.StatusDetails.FromString(value).details):
                return from_failure(failure)
    # The transport ended the RPC. If it had connected, nobody knows how far the request got.
    code = Code(status.code().value[0])
    return TenonError(code, status.details() or code.name, may_have_run=not never_connected(status))


def never_connected(status: grpc.RpcError) -> bool:
    """grpcio tells a failed connection from a lost one only in words."""
    details = status.details() or ""
    return status.code() == grpc.StatusCode.UNAVAILABLE and details.startswith(
        ("failed to connect", "errors resolving", "DNS resolution failed")
    )
