import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_sdk import AsyncClient, Cancellation, Client, Code, TenonError
from tenon_sdk.wire.batcher import BACKLOG_MESSAGES, MAX_BATCH_BYTES, Batcher


def test_threads_share_a_client(tenon):
    with ThreadPoolExecutor(16) as pool:
        outputs = pool.map(lambda number: tenon.call("workshop.double", {"number": number}), range(300))
    assert [output["result"] for output in outputs] == list(range(0, 600, 2))


def test_cancelling_wakes_a_sleeping_plain_handler(tenon):
    cancellation = Cancellation()
    with pytest.raises(TenonError) as failure:
        tenon.call("workshop.doze", cancellation=cancellation, on_progress=lambda _: cancellation.cancel())
    assert failure.value.code == Code.CANCELLED
    # The plugin has one thread, so this is answered only once the other has ended.
    assert tenon.call("workshop.double", {"number": 1}) == {"result": 2}


def test_cancelling_a_task_cancels_its_call(tenon):
    async def main():
        async with AsyncClient(tenon.address) as client:
            task = asyncio.create_task(client.call("workshop.doze", on_progress=lambda _: task.cancel()))
            with pytest.raises(asyncio.CancelledError):
                await task
            return await client.call("workshop.double", {"number": 1})

    assert asyncio.run(main()) == {"result": 2}


def test_writes_side_by_side_succeed_or_fail_alone(tenon):
    async def main():
        async with AsyncClient(tenon.address) as client:
            return await asyncio.gather(*map(client.note, ["first", "", "third"]), return_exceptions=True)

    first, empty, third = asyncio.run(main())
    assert [tenon.get_memory(each).content for each in (first, third)] == ["first", "third"]
    assert empty.code == Code.INVALID_ARGUMENT


def test_streams_are_plain_loops_in_plain_code(tenon):
    ids = [tenon.raw(f"line {number}", tags=["paged"]) for number in range(5)]
    assert [memory.id for memory in tenon.list_memories(tag="paged", page_size=2)] == ids[::-1]
    assert next(tenon.watch_tools()) == tenon.list_tools()


@pytest.mark.parametrize("option", [{"tags": "one"}, {"priority": -1}, {"priority": "high"}])
def test_a_value_that_its_field_cannot_hold_is_refused_by_name(tenon, option):
    with pytest.raises(TenonError, match=next(iter(option))) as failure:
        tenon.value("care", "Take it", **option)
    assert failure.value.code == Code.INVALID_ARGUMENT


def test_without_a_broker_a_retry_is_safe(tmp_path):
    with Client(f"unix://{tmp_path}/none") as client:
        for attempt in (lambda: client.call("a.b"), client.list_tools) * 2:
            with pytest.raises(TenonError) as failure:
                attempt()
            assert (failure.value.code, failure.value.may_have_run) == (Code.UNAVAILABLE, False)


def test_a_batch_passes_the_limit_only_with_a_single_message():
    batcher = Batcher()
    for size in (1, 2, MAX_BATCH_BYTES + 1, MAX_BATCH_BYTES - 1, 1, 1):
        batcher.put(b"x" * size)
    batcher.close()
    assert list(map(len, batcher.batches())) == [3, MAX_BATCH_BYTES + 1, MAX_BATCH_BYTES, 1]


def test_progress_behind_a_backlog_is_merged_into_the_latest():
    batcher = Batcher()
    for data in [b"a"] * 10_000 + [b"z"]:
        batcher.put(data, topic=1)
    batcher.close()
    assert list(batcher.batches()) == [b"a" * (BACKLOG_MESSAGES - 1) + b"z"]
