"""Keeps track of how claims from sites and people turned out, and trusts them accordingly."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from grpc import StatusCode
from tenon.v1 import plugin_pb2 as pb
from tenon.v1.memory_pb2 import Belief, Episode, MemoryRecord, Note, WriteMemoriesRequest
from tenon.v1.memory_pb2_grpc import MemoryServiceStub
from tenon.v1.tools_pb2 import Progress
from tenon.v1.trust_pb2 import SetTrustRequest
from tenon.v1.trust_pb2_grpc import TrustServiceStub

import definitions
from ledger import Ledger, Record
from plugin import Call, Command, JsonObject, Plugin, RequestError, Tool
from protocol import serve

SOURCES_IN_WORKING_MEMORY = 10


class Sources(Plugin):
    def __init__(self, context: pb.PluginContext) -> None:
        super().__init__(
            context,
            tools=[
                Tool(definitions.CLAIM, self.claim),
                Tool(definitions.SETTLE, self.settle),
                Tool(definitions.LIST, self.list_sources),
                Tool(definitions.RESCORE, self.rescore),
            ],
            commands=[Command(pb.Command(name="claims", summary="List the open claims"), self.print_claims)],
            # The broker queues the rest, so two settlements never count from the same record.
            max_concurrency=1,
        )
        self.ledger = Ledger(Path(context.data_dir, "claims.db"))

    @property
    def caution(self) -> float:
        """Read at each use, since the context is replaced when the operator changes the config."""
        return float(json.loads(self.context.config_json)["caution"])

    async def claim(self, arguments: JsonObject, call: Call) -> JsonObject:
        source, domain, statement = arguments["source"], arguments["domain"], arguments["statement"]
        stack = stack_of(call)
        note = Note(content=f"{source} claims: {statement}", note_type="claim")
        [memory] = await remember(call, MemoryRecord(note=note, tags=[domain]))
        return {"claim": self.ledger.add(stack, source, domain, statement, memory), "memory": memory}

    async def settle(self, arguments: JsonObject, call: Call) -> JsonObject:
        stack, held = stack_of(call), arguments["held"]
        claim = self.ledger.claim(stack, arguments["claim"])
        if claim is None:
            raise RequestError(StatusCode.NOT_FOUND, f"There is no claim {arguments['claim']}")
        if claim.held is not None:
            raise RequestError(StatusCode.FAILED_PRECONDITION, f"Claim {claim.id} is already settled")

        before = self.ledger.record(stack, claim)
        record = replace(
            before, held=before.held + held, failed=before.failed + (not held), open=before.open - 1
        )
        outcome = "It held" if held else "It did not hold"
        episode = Episode(objective=f"Check {claim.source}'s claim: {claim.statement}", outcome=outcome)
        memories = [MemoryRecord(episode=episode, derived_from=[claim.memory])]
        if held:
            memories.append(
                MemoryRecord(belief=Belief(statement=claim.statement), derived_from=[claim.memory])
            )

        # The ledger comes last: if the broker refuses, the claim stays open for another try.
        await self.set_trust(call, record)
        await remember(call, *memories)
        self.ledger.settle(claim, held)
        return self.describe(record)

    async def list_sources(self, arguments: JsonObject, call: Call) -> JsonObject:
        return {"sources": self.ranking(call.context.stack_id)}

    async def rescore(self, arguments: JsonObject, call: Call) -> JsonObject:
        records = [record for record in self.ledger.records(stack_of(call)) if record.held or record.failed]
        for done, record in enumerate(records, start=1):
            await self.set_trust(call, record)
            call.report(Progress(done=done, total=len(records), message=record.source))
        return {"rescored": len(records)}

    def print_claims(self, args: Sequence[str], call: Call) -> None:
        parser = argparse.ArgumentParser(prog="tenon claims", description="List the open claims.")
        parser.add_argument("--source", help="only this site's or person's")
        source = parser.parse_args(args).source
        for claim in self.ledger.open_claims(call.context.stack_id):
            if source in (None, claim.source):
                print(f"{claim.id:>4}  {claim.source} ({claim.domain}): {claim.statement}")

    def health(self) -> pb.PluginHealth:
        if self.ledger.path.exists():
            return pb.PluginHealth(healthy=True)
        return pb.PluginHealth(healthy=False, message=f"{self.ledger.path} is gone")

    def on_load(self, call: Call) -> JsonObject:
        return {"most_trusted": self.ranking(call.context.stack_id)[:SOURCES_IN_WORKING_MEMORY]}

    def on_status(self) -> JsonObject:
        records = self.ledger.records(self.context.active_stack_id)
        return {
            "sources": len({record.source for record in records}),
            "open_claims": sum(record.open for record in records),
        }

    def deactivate(self) -> None:
        self.ledger.close()

    def describe(self, record: Record) -> JsonObject:
        return {**asdict(record), "trust": record.trust(self.caution)}

    def ranking(self, stack: str) -> list[JsonObject]:
        return sorted(map(self.describe, self.ledger.records(stack)), key=lambda entry: -entry["trust"])

    async def set_trust(self, call: Call, record: Record) -> None:
        request = SetTrustRequest(
            entity=record.source,
            domain=record.domain,
            score=record.trust(self.caution),
            evidence=f"{record.held} of {record.held + record.failed} claims held",
        )
        await TrustServiceStub(call.channel).SetTrust(request, metadata=call.metadata)


def stack_of(call: Call) -> str:
    if not call.context.HasField("stack_id"):
        raise RequestError(StatusCode.FAILED_PRECONDITION, "Claims are kept in a stack, and none is active")
    return call.context.stack_id


async def remember(call: Call, *records: MemoryRecord) -> Sequence[str]:
    request = WriteMemoriesRequest(records=records)
    return (await MemoryServiceStub(call.channel).WriteMemories(request, metadata=call.metadata)).ids


if __name__ == "__main__":
    serve(pb.Hello(name="sources", version="1.0.0", description=__doc__), Sources)
