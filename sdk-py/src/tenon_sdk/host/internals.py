"""Recognises a plugin that needs more of Kernle or Chaos Cypher than their plugin interfaces."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from tenon_sdk import Code, TenonError

log = logging.getLogger("tenon.host")


def with_advice(message: str, error: BaseException) -> str:
    """Adds that internals are not covered, if the error or one of its causes came from reaching for them."""
    systems = (_system_of(_lacking_module(cause)) for cause in _causes(error))
    system = next(filter(None, systems), None)
    advice = (
        f"A plugin that reaches into {system}'s internals is not covered: "
        "Tenon provides only its plugin interface."
    )
    # It gets a line of its own, since the broker shortens each line of a failed start's output.
    return message if system is None or advice in message else f"{message}\n{advice}"


@contextmanager
def advising() -> Iterator[None]:
    """Puts that advice in the error that the plugin's caller sees."""
    try:
        yield
    except TenonError as error:
        error.message = with_advice(error.message, error)
        raise
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        advised = with_advice(message, error)
        if advised == message:
            raise
        log.exception("The plugin needs something that Tenon does not provide")
        raise TenonError(Code.UNKNOWN, advised) from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    # `raise error from error` makes a cycle.
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def _lacking_module(error: BaseException) -> str:
    """The module that is missing, lacks a name, or defines the object that lacks one."""
    if isinstance(error, ImportError):
        return error.name or ""
    if isinstance(error, AttributeError):
        return error.obj.__name__ if isinstance(error.obj, ModuleType) else type(error.obj).__module__
    return ""


def _system_of(module: str) -> str | None:
    package = module.removeprefix("tenon_sdk.host.").partition(".")[0]
    if package in ("kernle", "kernle_host"):
        return "Kernle"
    # Chaos Cypher is several packages, such as chaoscypher_core and chaoscypher_cortex.
    return "Chaos Cypher" if package.partition("_")[0] == "chaoscypher" else None
