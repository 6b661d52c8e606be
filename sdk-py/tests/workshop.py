"""A plugin with what is particular to Python. The conformance suite covers what all SDKs share."""

from __future__ import annotations

import argparse
import asyncio
import ctypes
import os
import resource
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from decimal import Decimal
from socketserver import BaseRequestHandler, TCPServer
from typing import Annotated

from pydantic import BaseModel, Field, field_validator

from tenon_sdk import AsyncContext, Context, Plugin, TenonError, Tool, current_context

plugin = Plugin("workshop", version="1.0.0", executor=ThreadPoolExecutor(1))
seen = {}


def answer_pings(context):
    with suppress(TenonError):
        for event in context.events.subscribe(types=["operator/ping"], last=1):
            context.events.emit("pong", event.data)


@plugin.activate
def activate(context):
    seen.update(
        thread=threading.get_ident(), motto=context.get_config("motto"), key=context.get_secret("KEY")
    )
    raw = Tool(lambda given, ctx: {**given, "by": ctx.caller}, name="raw", namespace="bench", input_schema={})
    plugin.set_tools([*plugin.tools, raw])
    threading.Thread(target=answer_pings, args=[context], daemon=True).start()


@plugin.deactivate
def deactivate(context: Context):
    print("Saving")
    (context.get_data_dir() / "saved").touch()


@plugin.tool
def look_around():
    return {
        **seen,
        "same_thread": seen["thread"] == threading.get_ident(),
        "caller": current_context().caller,
        "token": os.environ.get("TENON_TOKEN"),
    }


@plugin.tool
def order(part: Part, due: date, price: Decimal, count: Annotated[int, Field(gt=0)] = 1) -> Part | None:
    assert (type(due), type(price)) == (date, Decimal)
    return part if count == 1 else None


class Part(BaseModel):
    name: str
    parts: list[Part] = []

    @field_validator("name")
    @classmethod
    def not_glue(cls, name):
        if name == "glue":
            raise ValueError("no glue")
        return name


@plugin.tool
def awkward_names(schema: str, context: str, model_config: int = 0, _hidden: int = 0) -> list[str]:
    return [schema, context]


@plugin.tool
def double(number: int) -> int:
    return number * 2


@plugin.tool
def no_json_form(connection: socket.socket) -> None: ...


@plugin.tool
def leave() -> None:
    sys.exit("Gone")


@plugin.tool
async def leave_async() -> None:
    sys.exit("Gone")


@plugin.tool
def doze(context: Context) -> None:
    context.progress(0)
    context.sleep(600)


@plugin.tool
async def both_styles(context: AsyncContext) -> list[str | None]:
    return [
        await context.note("awaited"),
        await asyncio.to_thread(lambda: current_context().note("blocking")),
    ]


@plugin.tool
def look_up(key: str) -> object:
    return seen[key]


@plugin.tool
def segfault() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


@plugin.command
def listen(args: list[str], context: Context):
    with TCPServer(("127.0.0.1", 0), BaseRequestHandler) as server:
        try:
            print("Listening", file=context.stdout)
            server.serve_forever()
        except KeyboardInterrupt:
            seen["interrupted"] = True


@plugin.command
def cut_to(args: list[str], context: Context):
    parser = argparse.ArgumentParser()
    parser.add_argument("length", type=int)
    print("é" * parser.parse_args(args).length, file=context.stdout)


plugin.serve()
