from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum


class Code(IntEnum):
    """The gRPC status codes."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16

    @classmethod
    def _missing_(cls, value: object) -> "Code":
        return cls.UNKNOWN


@dataclass(frozen=True)
class Violation:
    path: str
    """A JSON Pointer into the input or output."""
    message: str


class TenonError(Exception):
    """Every failure in Tenon. A tool raises one to choose the code that its caller sees.

    The broker sets `reason`, a stable name for the cause, and `may_have_run`, which is false when
    no plugin saw the call and a retry is safe.
    """

    def __init__(
        self,
        code: Code,
        message: str,
        *,
        reason: str = "",
        violations: Sequence[Violation] = (),
        details_json: str = "",
        may_have_run: bool = False,
    ) -> None:
        super().__init__(code, message)
        self.code = Code(code)
        self.message = str(message)
        self.reason = reason
        self.violations = list(violations)
        self.details_json = details_json
        self.may_have_run = may_have_run

    def __str__(self) -> str:
        return self.message


# Python words these for a reader who sees their type too: a KeyError's message is only the key.
_NAMED_BY_TYPE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    IndexError,
    KeyError,
    NameError,
    StopIteration,
    TypeError,
)


def to_error(raised: BaseException) -> TenonError:
    if isinstance(raised, TenonError):
        return raised
    kind, message = type(raised).__name__, str(raised)
    if message and isinstance(raised, _NAMED_BY_TYPE):
        message = f"{kind}: {message}"
    return TenonError(Code.UNKNOWN, message or kind)
