from typing import Literal

from tenon_sdk.gen.tenon.v1 import graph_pb2 as pb
from tenon_sdk.services.graph_edges import Edges
from tenon_sdk.services.graph_nodes import Nodes
from tenon_sdk.services.graph_records import Edge, Node, Subgraph
from tenon_sdk.services.graph_templates import Templates
from tenon_sdk.services.members import Mode, member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

NEIGHBOURS = Rpc("GraphService/GetNeighbours", pb.Subgraph)
SHORTEST_PATH = Rpc("GraphService/FindShortestPath", pb.Subgraph)

Direction = Literal["out", "in", "both"]


class Graph(Nodes[Mode], Edges[Mode], Templates[Mode]):
    """A stack's nodes, edges and templates. With no stack, every member fails."""

    @member
    async def neighbours(
        self,
        node_id: str,
        *,
        depth: int | None = None,
        direction: Direction = "both",
        limit: int | None = None,
        stack_id: str | None = None,
    ) -> Subgraph:
        """The other nodes within `depth` edges (1 by default), nearest first, and the edges to them."""
        request = build(
            pb.GetNeighboursRequest,
            node_id=node_id,
            depth=depth,
            direction=direction,
            limit=limit,
            stack_id=stack_id,
        )
        return _to_subgraph(await self._link.unary(NEIGHBOURS, request))

    @member
    async def shortest_path(
        self,
        from_node_id: str,
        to_node_id: str,
        *,
        direction: Direction = "both",
        stack_id: str | None = None,
    ) -> Subgraph:
        """The nodes and edges in order along the path. Both are empty when there is none."""
        request = build(
            pb.FindShortestPathRequest,
            from_node_id=from_node_id,
            to_node_id=to_node_id,
            direction=direction,
            stack_id=stack_id,
        )
        return _to_subgraph(await self._link.unary(SHORTEST_PATH, request))


def _to_subgraph(found: pb.Subgraph) -> Subgraph:
    nodes = [to_record(Node, node) for node in found.nodes]
    return Subgraph(nodes, [to_record(Edge, edge) for edge in found.edges], found.truncated)
