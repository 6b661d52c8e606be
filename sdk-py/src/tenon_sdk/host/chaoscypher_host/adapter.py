"""Presents a Chaos Cypher tool as an SDK plugin."""

import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tenon_sdk import AsyncContext, Code, Plugin, TenonError, Violation
from tenon_sdk.host.chaoscypher_host.context import context_for
from tenon_sdk.host.internals import advising
from tenon_sdk.host.shapes import ANY_NAME, ShapeError
from tenon_sdk.jsontext import stringify

log = logging.getLogger("tenon.host")


def adapt_tool(guest: Any) -> Plugin:
    namespace, _, name = str(guest.tool_id).partition(".")
    if not (namespace and name):
        raise ShapeError(f"its tool_id, {guest.tool_id!r}, must be a namespace, a dot and a name.")

    async def execute(inputs: dict[str, Any], context: AsyncContext) -> object:
        with advising(), _coded_errors():
            result = guest.execute(inputs, context_for(context))
            return await result if inspect.isawaitable(result) else result

    # Such a tool has no version.
    plugin = Plugin(ANY_NAME, version="0.0.0", description=guest.description)
    plugin.tool(
        execute,
        namespace=namespace,
        name=name,
        title=guest.name,
        description=guest.description,
        category=guest.category,
        input_schema=guest.input_schema or {},
        output_schema=getattr(guest, "output_schema", None),
        reads_workflow_state=True,
    )
    return plugin


@contextmanager
def _coded_errors() -> Iterator[None]:
    # The classes that the tool itself imports, be they the stand-ins or an installed package's.
    exceptions = import_module("chaoscypher_core.exceptions")
    try:
        yield
    except exceptions.ValidationError as error:
        field = str(getattr(error, "field", None) or "").replace("~", "~0").replace("/", "~1")
        violations = [Violation(f"/{field}", str(error))] if field else []
        raise TenonError(Code.INVALID_ARGUMENT, str(error), violations=violations) from error
    except exceptions.NotFoundError as error:
        raise TenonError(Code.NOT_FOUND, str(error)) from error
    except exceptions.OperationError as error:
        log.exception("An operation failed")
        operation = getattr(error, "operation", None)
        details = stringify({"operation": operation}) if operation else ""
        raise TenonError(Code.INTERNAL, str(error), details_json=details) from error
