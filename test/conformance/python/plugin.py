"""The reference plugin. ../README.md says what each part does."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from members import invoke_member

from tenon_sdk import (
    AsyncContext,
    Binary,
    Code,
    Context,
    Health,
    Plugin,
    RawJson,
    TenonError,
    Tool,
    Violation,
    file_result,
    image_result,
)

plugin = Plugin(
    "reference",
    version="1.2.3",
    description="The reference plugin",
    capabilities=["conformance"],
    max_concurrency=16,
)


@dataclass
class State:
    activations: int = 0
    deactivations: int = 0
    context_changes: int = 0
    cancelled: list[str] = field(default_factory=list)


@dataclass
class Text:
    text: str


@dataclass
class Data:
    data: Binary


@dataclass
class Part:
    name: str
    data: Binary


@dataclass
class Bundle:
    parts: list[Part]
    extras: dict[str, Binary]


current = State()


@plugin.tool(title="Greeter", category="manners", read_only=True, idempotent=True, examples=[{"name": "Ada"}])
def greet(name: str, greeting: str = "Hello", times: int = 1, tags: list[str] | None = None) -> Text:
    """Greet someone."""
    return Text(" ".join([f"{greeting}, {name}!"] * times))


@plugin.tool
def add(a: int, b: int) -> int:
    return a + b


@plugin.tool
async def split(text: str) -> list[str]:
    return text.split(" ")


@plugin.tool
def nothing() -> None:
    pass


@plugin.tool(input_schema={"type": "object"})
def echo(context: Context) -> RawJson:
    return RawJson(context.input_json)


@plugin.tool
def repeat(text: str, times: int) -> Text:
    return Text(text * times)


@plugin.tool
def reverse(data: Binary) -> Data:
    return Data(Binary(data[::-1]))


@plugin.tool
def bundle(parts: list[Part], extras: dict[str, Binary]) -> Bundle:
    return Bundle(parts, extras)


@plugin.tool
def picture() -> dict[str, Any]:
    return image_result(bytes([1, 2, 3]), "image/png")


@plugin.tool
def attachment() -> dict[str, Any]:
    return file_result(bytes([1, 2, 3]), "my data.bin")


@plugin.tool
def fail(code: int, message: str) -> None:
    violations = [Violation("/code", "chosen")]
    raise TenonError(Code(code), message, violations=violations, details_json='{"chosen":true}')


@plugin.tool
def crash(message: str) -> None:
    raise RuntimeError(message)


@plugin.tool(output_schema={"type": "object", "required": ["n"]})
def misreport() -> dict[str, int]:
    return {}


@plugin.tool
def count(to: int, context: Context) -> dict[str, int]:
    for step in range(1, to + 1):
        context.progress(step, to, f"step {step}")
    return {"counted": to}


@plugin.tool
async def wait(key: str, context: AsyncContext) -> None:
    context.progress(0, message="waiting")
    try:
        await context.sleep(context.timeout_ms)
    finally:
        current.cancelled.append(key)


@plugin.tool
def block(path: str, context: Context) -> dict[str, Any]:
    context.progress(0, message="blocking")
    while not Path(path).exists():
        time.sleep(0.01)
    return {}


@plugin.tool(timeout_ms=200)
def hurry(context: Context) -> None:
    context.sleep(60)


@plugin.tool
def state() -> State:
    return current


@plugin.tool(name="context")
def describe_context(context: Context, key: str = "") -> dict[str, Any]:
    names = (
        "core_id plugin_name active_stack_id settings caller stack_id thinking_mode timeout_ms traceparent"
    )
    return {
        **{name: getattr(context, name) for name in names.split()},
        "data_dir": context.get_data_dir(),
        "config": context.get_config(key, "unset"),
        "has_llm": context.llm is not None,
        "secret": context.get_secret(key),
    }


@plugin.tool
def offer(name: str) -> dict[str, Any]:
    plugin.set_tools([*FIXED_TOOLS, Tool(lambda: {"offered": name}, name=name)])
    return {}


@plugin.tool
async def invoke(member: str, context: AsyncContext, args: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"value": await invoke_member(context, member, args or {})}


FIXED_TOOLS = plugin.tools


@plugin.activate
def activate(context: Context) -> None:
    if context.get_config("refuse") is True:
        raise RuntimeError("told to refuse")
    saved = context.get_data_dir() / "state.json"
    if saved.exists():
        vars(current).update(json.loads(saved.read_text()))
    current.activations += 1


@plugin.deactivate
def deactivate(context: Context) -> None:
    current.deactivations += 1
    saved = {"activations": current.activations, "deactivations": current.deactivations}
    (context.get_data_dir() / "state.json").write_text(json.dumps(saved))
    context.raw("deactivated")


@plugin.on_context_change
async def count_change() -> None:
    current.context_changes += 1


@plugin.health
def health(context: Context) -> Health | bool:
    sick = context.get_config("sick")
    return sick is None or Health(False, sick, {"sick": True})


@plugin.on_status
def on_status(status: dict[str, Any]) -> dict[str, Any]:
    return {"activations": current.activations, "core_id": status["core_id"]}


@plugin.on_load
async def on_load(context: AsyncContext) -> dict[str, Any]:
    return {"motto": "Hold fast", "stack_id": context.stack_id}


@plugin.command
def say(args: list[str], context: Context) -> int:
    """Print the arguments"""
    if args[:1] == ["crash"]:
        raise RuntimeError("command crashed")
    print(*args, sep="|", file=context.stdout)
    context.stderr.write(str(context.working_directory))
    return len(args)


plugin.serve()
