import asyncio
import logging
from dataclasses import dataclass, field

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import memory_pb2 as pb
from tenon_sdk.services.link import Link
from tenon_sdk.wire.channel import Rpc, build

WRITE = Rpc("MemoryService/WriteMemories", pb.WriteMemoriesResponse)
MAX_BATCH_RECORDS = 256
MAX_BATCH_BYTES = 1024 * 1024
# With these the broker stored nothing, and a single record may be the cause.
REFUSALS = (Code.INVALID_ARGUMENT, Code.RESOURCE_EXHAUSTED)

log = logging.getLogger("tenon.memory")


async def write_records(link: Link, records: list[pb.MemoryRecord], stack_id: str | None) -> list[str | None]:
    request = build(pb.WriteMemoriesRequest, records=records, stack_id=stack_id)
    written = await link.unary(WRITE, request)
    for warning in written.warnings:
        log.warning("%s", warning)
    return list(written.ids) or [None] * len(records)


@dataclass
class _Batch:
    stack_id: str | None
    loop: asyncio.AbstractEventLoop
    writes: dict["asyncio.Future[str | None]", pb.MemoryRecord] = field(default_factory=dict)
    size: int = 0


class WriteBatches:
    """Sends writes that tasks make side by side in one request. Each still succeeds or fails alone."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._open: _Batch | None = None
        self._senders: set[asyncio.Task[None]] = set()

    async def write(self, record: pb.MemoryRecord, stack_id: str | None) -> str | None:
        loop, size, batch = asyncio.get_running_loop(), record.ByteSize(), self._open
        if not (
            batch
            and (batch.loop, batch.stack_id) == (loop, stack_id)
            and len(batch.writes) < MAX_BATCH_RECORDS
            and batch.size + size <= MAX_BATCH_BYTES
        ):
            self._open = batch = _Batch(stack_id, loop)
            # It starts once the tasks that are ready now have had their turn.
            sender = loop.create_task(self._send(batch))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        written: asyncio.Future[str | None] = loop.create_future()
        batch.writes[written] = record
        batch.size += size
        return await written

    async def _send(self, batch: _Batch) -> None:
        if self._open is batch:
            self._open = None
        writes = {written: record for written, record in batch.writes.items() if not written.done()}
        if not writes:
            return
        try:
            ids = await write_records(self._link, list(writes.values()), batch.stack_id)
        except Exception as error:
            if len(writes) > 1 and isinstance(error, TenonError) and error.code in REFUSALS:
                alone = (_Batch(batch.stack_id, batch.loop, dict([write])) for write in writes.items())
                await asyncio.gather(*map(self._send, alone))
            for written in writes:
                if not written.done():
                    written.set_exception(error)
        else:
            for written, memory_id in zip(writes, ids, strict=True):
                if not written.done():
                    written.set_result(memory_id)
