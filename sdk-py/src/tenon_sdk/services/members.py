"""One definition of a member serves plain and async code.

Write it as a coroutine that awaits only its `_link`, and decorate it with `member`, or with `stream_member`
if it yields. On a `Blocking` link it is then a plain function, for type checkers too.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from tenon_sdk.services.link import Awaited, Blocking, Link

Mode = TypeVar("Mode", bound=Link, covariant=True)
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Service(Generic[Mode]):
    def __init__(self, link: Mode) -> None:
        self._link = link


def finish(work: Awaitable[Result]) -> Result:
    """Runs a coroutine that never suspends."""
    try:
        next(work.__await__())
    except StopIteration as end:
        result: Result = end.value
        return result
    raise RuntimeError("A member awaited something other than its link")


class _Member:
    def __init__(self, awaited: Callable[..., Any], blocking: Callable[..., Any]) -> None:
        self._awaited = awaited
        self._blocking = wraps(awaited)(blocking)

    def _bind(self, service: Service[Link] | None) -> Any:
        if service is None:
            return self._awaited
        return MethodType(self._blocking if isinstance(service._link, Blocking) else self._awaited, service)


class member(_Member, Generic[Parameters, Result]):  # noqa: N801
    def __init__(self, define: Callable[Concatenate[Any, Parameters], Coroutine[Any, Any, Result]]) -> None:
        super().__init__(define, lambda *args, **options: finish(define(*args, **options)))

    @overload
    def __get__(self, service: Service[Blocking], owner: type) -> Callable[Parameters, Result]: ...
    @overload
    def __get__(
        self, service: Service[Awaited] | None, owner: type
    ) -> Callable[Parameters, Coroutine[Any, Any, Result]]: ...
    def __get__(self, service: Service[Link] | None, owner: type) -> Any:
        return self._bind(service)


class stream_member(_Member, Generic[Parameters, Result]):  # noqa: N801
    def __init__(self, define: Callable[Concatenate[Any, Parameters], AsyncGenerator[Result, None]]) -> None:
        super().__init__(define, lambda *args, **options: _iterate(define(*args, **options)))

    @overload
    def __get__(
        self, service: Service[Blocking], owner: type
    ) -> Callable[Parameters, Generator[Result, None, None]]: ...
    @overload
    def __get__(
        self, service: Service[Awaited] | None, owner: type
    ) -> Callable[Parameters, AsyncGenerator[Result, None]]: ...
    def __get__(self, service: Service[Link] | None, owner: type) -> Any:
        return self._bind(service)


def _iterate(items: AsyncGenerator[Result, None]) -> Generator[Result, None, None]:
    try:
        while True:
            yield finish(anext(items))
    except StopAsyncIteration:
        return
    finally:
        finish(items.aclose())
