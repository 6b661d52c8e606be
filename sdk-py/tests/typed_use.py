"""Never run. `make check` sees that each member has a plain type and an awaited one."""

from typing_extensions import assert_type

from tenon_sdk import AsyncContext, Client, Context, Memory, MemoryMatch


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
