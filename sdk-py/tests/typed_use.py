"""Never run. `make check` sees that each member has a plain type and an awaited one."""

from typing_extensions import assert_type

from tenon_sdk import (
    AsyncContext,
    ChatResult,
    Client,
    Context,
    Event,
    Memory,
    MemoryMatch,
    Node,
    Operation,
    SearchHit,
)


def plain(context: Context, client: Client) -> None:
    assert_type(context.note("text", tags=["a"]), str | None)
    assert_type(client.search("text"), list[MemoryMatch])
    assert_type(next(client.list_memories()), Memory)
    print("text", file=context.stdout)
    context.note("text", tag="a")  # type: ignore[call-arg]


async def awaited(context: AsyncContext) -> None:
    assert_type(await context.note("text"), str | None)
    assert_type(await anext(context.list_memories()), Memory)
    assert_type(await context.stdout.write("text"), int)
    assert_type(context.blocking.forget("id"), int)


def plain_services(context: Context, client: Client) -> None:
    assert_type(context.graph.get_node("id"), Node | None)
    assert_type(next(context.graph.list_nodes()), Node)
    assert_type(context.search.keyword("text", corpora=["nodes"]), list[SearchHit])
    assert_type(client.llm.chat([{"role": "user", "content": "text"}]), ChatResult)
    assert_type(next(client.events.subscribe()), Event)
    context.llm.chat("text")  # type: ignore[union-attr]


async def awaited_services(context: AsyncContext) -> None:
    assert_type(await context.search("text"), list[MemoryMatch])
    assert_type(await context.graph.create_node("label"), Node)
    assert_type(await anext(context.operations.watch("id")), Operation)
    assert_type(await anext(context.events.subscribe()), Event)
