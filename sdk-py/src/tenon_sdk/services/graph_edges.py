from collections.abc import AsyncGenerator, Mapping, Sequence

from tenon_sdk.gen.tenon.v1 import graph_pb2 as pb
from tenon_sdk.jsontext import stringify_argument
from tenon_sdk.services.graph_records import Edge
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

CREATE = Rpc("GraphService/CreateEdge", pb.Edge)
GET = Rpc("GraphService/GetEdge", pb.Edge)
GET_MANY = Rpc("GraphService/GetEdges", pb.EdgePage)
UPDATE = Rpc("GraphService/UpdateEdge", pb.Edge)
DELETE = Rpc("GraphService/DeleteEdge", pb.DeleteGraphItemResponse)
LIST = Rpc("GraphService/ListEdges", pb.EdgePage)
COUNT = Rpc("GraphService/CountEdges", pb.GraphCount)


class Edges(Service[Mode]):
    @member
    async def create_edge(
        self,
        source_node_id: str,
        target_node_id: str,
        label: str,
        *,
        template_id: str | None = None,
        properties: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Edge:
        request = build(
            pb.CreateEdgeRequest,
            source_node_id=source_node_id,
            target_node_id=target_node_id,
            label=label,
            template_id=template_id,
            properties_json=stringify_argument("properties object", properties),
            stack_id=stack_id,
        )
        return to_record(Edge, await self._link.unary(CREATE, request))

    @member
    async def get_edge(
        self, id: str, *, include_distrusted: bool = False, stack_id: str | None = None
    ) -> Edge | None:
        request = build(
            pb.GetGraphItemRequest, id=id, include_distrusted=include_distrusted, stack_id=stack_id
        )
        found = await self._link.find(GET, request)
        return None if found is None else to_record(Edge, found)

    @member
    async def get_edges(self, ids: Sequence[str], *, stack_id: str | None = None) -> list[Edge]:
        """In the order asked for, less those that do not exist."""
        found = await self._link.unary(GET_MANY, build(pb.GetGraphItemsRequest, ids=ids, stack_id=stack_id))
        return [to_record(Edge, edge) for edge in found.edges]

    @member
    async def update_edge(
        self,
        id: str,
        *,
        label: str | None = None,
        template_id: str | None = None,
        properties: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Edge:
        """Changes only what is given. `properties` replaces them all; a `template_id` of "" means none."""
        request = build(
            pb.UpdateEdgeRequest,
            id=id,
            label=label,
            template_id=template_id,
            properties_json=stringify_argument("properties object", properties),
            stack_id=stack_id,
        )
        return to_record(Edge, await self._link.unary(UPDATE, request))

    @member
    async def delete_edge(self, id: str, *, stack_id: str | None = None) -> None:
        await self._link.unary(DELETE, build(pb.DeleteGraphItemRequest, id=id, stack_id=stack_id))

    @stream_member
    async def list_edges(
        self,
        *,
        template_id: str | None = None,
        label: str | None = None,
        source_node_id: str | None = None,
        target_node_id: str | None = None,
        page_size: int | None = None,
        include_distrusted: bool = False,
        stack_id: str | None = None,
    ) -> AsyncGenerator[Edge, None]:
        """Oldest first. Pages are fetched as the loop reaches them."""
        request = build(
            pb.ListEdgesRequest,
            template_id=template_id,
            label=label,
            source_node_id=source_node_id,
            target_node_id=target_node_id,
            page_size=page_size,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        async for page in self._link.pages(LIST, request):
            for edge in page.edges:
                yield to_record(Edge, edge)

    @member
    async def count_edges(
        self,
        *,
        template_id: str | None = None,
        label: str | None = None,
        source_node_id: str | None = None,
        target_node_id: str | None = None,
        stack_id: str | None = None,
    ) -> int:
        request = build(
            pb.CountEdgesRequest,
            template_id=template_id,
            label=label,
            source_node_id=source_node_id,
            target_node_id=target_node_id,
            stack_id=stack_id,
        )
        return (await self._link.unary(COUNT, request)).count
