from tenon_sdk.gen.tenon.v1 import trust_pb2 as pb
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.services.records import TrustAssessment, to_record
from tenon_sdk.wire.channel import Rpc, build

SET = Rpc("TrustService/SetTrust", pb.SetTrustResponse)
GET = Rpc("TrustService/GetTrust", pb.GetTrustResponse)
HISTORY = Rpc("TrustService/GetTrustHistory", pb.GetTrustHistoryResponse)


class Trust(Service[Mode]):
    @member
    async def trust_set(
        self,
        entity: str,
        domain: str,
        score: float,
        *,
        evidence: str | None = None,
        stack_id: str | None = None,
    ) -> str | None:
        """`score` is from 0 to 1. The entity's other domains stay as they are."""
        request = build(
            pb.SetTrustRequest,
            entity=entity,
            domain=domain,
            score=score,
            evidence=evidence,
            stack_id=stack_id,
        )
        return (await self._link.unary(SET, request)).id or None

    @member
    async def trust_get(
        self, entity: str, *, domain: str | None = None, stack_id: str | None = None
    ) -> list[TrustAssessment]:
        """One assessment for each domain, or for `domain` alone."""
        request = build(pb.GetTrustRequest, entity=entity, domain=domain, stack_id=stack_id)
        found = await self._link.unary(GET, request)
        return [to_record(TrustAssessment, each) for each in found.assessments]

    @member
    async def trust_history(
        self,
        entity: str,
        *,
        domain: str | None = None,
        include_distrusted: bool = False,
        stack_id: str | None = None,
    ) -> list[TrustAssessment]:
        """Every assessment of the entity, newest first."""
        request = build(
            pb.GetTrustHistoryRequest,
            entity=entity,
            domain=domain,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        pages = self._link.pages(HISTORY, request)
        return [to_record(TrustAssessment, each) async for page in pages for each in page.assessments]
