from collections.abc import AsyncGenerator, Mapping, Sequence

from tenon_sdk.gen.tenon.v1 import graph_pb2 as pb
from tenon_sdk.jsontext import stringify_argument
from tenon_sdk.services.graph_records import Node
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

CREATE = Rpc("GraphService/CreateNode", pb.Node)
GET = Rpc("GraphService/GetNode", pb.Node)
GET_MANY = Rpc("GraphService/GetNodes", pb.NodePage)
UPDATE = Rpc("GraphService/UpdateNode", pb.Node)
DELETE = Rpc("GraphService/DeleteNode", pb.DeleteGraphItemResponse)
LIST = Rpc("GraphService/ListNodes", pb.NodePage)
COUNT = Rpc("GraphService/CountNodes", pb.GraphCount)


class Nodes(Service[Mode]):
    @member
    async def create_node(
        self,
        label: str,
        *,
        template_id: str | None = None,
        properties: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Node:
        request = build(
            pb.CreateNodeRequest,
            label=label,
            template_id=template_id,
            properties_json=stringify_argument("properties object", properties),
            stack_id=stack_id,
        )
        return to_record(Node, await self._link.unary(CREATE, request))

    @member
    async def get_node(
        self, id: str, *, include_distrusted: bool = False, stack_id: str | None = None
    ) -> Node | None:
        request = build(
            pb.GetGraphItemRequest, id=id, include_distrusted=include_distrusted, stack_id=stack_id
        )
        found = await self._link.find(GET, request)
        return None if found is None else to_record(Node, found)

    @member
    async def get_nodes(self, ids: Sequence[str], *, stack_id: str | None = None) -> list[Node]:
        """In the order asked for, less those that do not exist."""
        found = await self._link.unary(GET_MANY, build(pb.GetGraphItemsRequest, ids=ids, stack_id=stack_id))
        return [to_record(Node, node) for node in found.nodes]

    @member
    async def update_node(
        self,
        id: str,
        *,
        label: str | None = None,
        template_id: str | None = None,
        properties: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Node:
        """Changes only what is given. `properties` replaces them all; a `template_id` of "" means none."""
        request = build(
            pb.UpdateNodeRequest,
            id=id,
            label=label,
            template_id=template_id,
            properties_json=stringify_argument("properties object", properties),
            stack_id=stack_id,
        )
        return to_record(Node, await self._link.unary(UPDATE, request))

    @member
    async def delete_node(self, id: str, *, stack_id: str | None = None) -> None:
        """Deletes its edges too."""
        await self._link.unary(DELETE, build(pb.DeleteGraphItemRequest, id=id, stack_id=stack_id))

    @stream_member
    async def list_nodes(
        self,
        *,
        template_id: str | None = None,
        label: str | None = None,
        page_size: int | None = None,
        include_distrusted: bool = False,
        stack_id: str | None = None,
    ) -> AsyncGenerator[Node, None]:
        """Oldest first. Pages are fetched as the loop reaches them."""
        request = build(
            pb.ListNodesRequest,
            template_id=template_id,
            label=label,
            page_size=page_size,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        async for page in self._link.pages(LIST, request):
            for node in page.nodes:
                yield to_record(Node, node)

    @member
    async def count_nodes(
        self, *, template_id: str | None = None, label: str | None = None, stack_id: str | None = None
    ) -> int:
        request = build(pb.CountNodesRequest, template_id=template_id, label=label, stack_id=stack_id)
        return (await self._link.unary(COUNT, request)).count
