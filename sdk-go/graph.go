package tenon

import (
	"context"
	"iter"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Graph is a stack's nodes, edges and templates. With no stack, each method fails.
//
// Lists go from the oldest, and fetch each page as the loop reaches it. An error is their last item.
type Graph struct {
	rpc     pb.GraphServiceClient
	stackID *string
}

// Graph gives the stack's graph.
func (s Services) Graph() Graph { return Graph{pb.NewGraphServiceClient(s.channel), s.stackID} }

// CreateNode needs a label.
func (g Graph) CreateNode(ctx context.Context, fields GraphFields) (Node, error) {
	properties, err := encodeArgument("The properties", fields.Properties)
	if err != nil {
		return Node{}, err
	}
	return converting(toNode)(g.rpc.CreateNode(ctx, &pb.CreateNodeRequest{
		Label: fields.Label, TemplateId: optional(fields.TemplateID), PropertiesJson: properties, StackId: g.stackID,
	}))
}

// GetNode gives nil when there is none to be seen.
func (g Graph) GetNode(ctx context.Context, id string) (*Node, error) {
	return first(g.GetNodes(ctx, id))
}

// GetNodes gives them in the order asked for, less those that do not exist.
func (g Graph) GetNodes(ctx context.Context, ids ...string) ([]Node, error) {
	found, err := g.rpc.GetNodes(ctx, &pb.GetGraphItemsRequest{Ids: ids, StackId: g.stackID})
	return convertAll(found.GetNodes(), toNode), err
}

// UpdateNode gives the node as it is now. Only its source and the operator may.
func (g Graph) UpdateNode(ctx context.Context, id string, fields GraphFields) (Node, error) {
	properties, err := encodeArgument("The properties", fields.Properties)
	if err != nil {
		return Node{}, err
	}
	return converting(toNode)(g.rpc.UpdateNode(ctx, &pb.UpdateNodeRequest{
		Id: id, Label: optional(fields.Label), TemplateId: optional(fields.TemplateID),
		PropertiesJson: optional(properties), StackId: g.stackID,
	}))
}

// DeleteNode deletes its edges too.
func (g Graph) DeleteNode(ctx context.Context, id string) error {
	_, err := g.rpc.DeleteNode(ctx, &pb.DeleteGraphItemRequest{Id: id, StackId: g.stackID})
	return err
}

// ListNodes gives the nodes that pass the filter.
func (g Graph) ListNodes(ctx context.Context, filter NodeFilter) iter.Seq2[Node, error] {
	return paged(toNode, func(token string) ([]*pb.Node, string, error) {
		page, err := g.rpc.ListNodes(ctx, &pb.ListNodesRequest{
			Label: optional(filter.Label), TemplateId: optional(filter.TemplateID), StackId: g.stackID, PageToken: token,
		})
		return page.GetNodes(), page.GetNextPageToken(), err
	})
}

// CountNodes counts the nodes that pass the filter.
func (g Graph) CountNodes(ctx context.Context, filter NodeFilter) (int, error) {
	counted, err := g.rpc.CountNodes(ctx, &pb.CountNodesRequest{
		Label: optional(filter.Label), TemplateId: optional(filter.TemplateID), StackId: g.stackID,
	})
	return int(counted.GetCount()), err
}

// CreateEdge needs a label.
func (g Graph) CreateEdge(ctx context.Context, sourceNodeID, targetNodeID string, fields GraphFields) (Edge, error) {
	properties, err := encodeArgument("The properties", fields.Properties)
	if err != nil {
		return Edge{}, err
	}
	return converting(toEdge)(g.rpc.CreateEdge(ctx, &pb.CreateEdgeRequest{
		SourceNodeId: sourceNodeID, TargetNodeId: targetNodeID,
		Label: fields.Label, TemplateId: optional(fields.TemplateID), PropertiesJson: properties, StackId: g.stackID,
	}))
}

// GetEdge gives nil when there is none to be seen.
func (g Graph) GetEdge(ctx context.Context, id string) (*Edge, error) {
	return first(g.GetEdges(ctx, id))
}

// GetEdges gives them in the order asked for, less those that do not exist.
func (g Graph) GetEdges(ctx context.Context, ids ...string) ([]Edge, error) {
	found, err := g.rpc.GetEdges(ctx, &pb.GetGraphItemsRequest{Ids: ids, StackId: g.stackID})
	return convertAll(found.GetEdges(), toEdge), err
}

// UpdateEdge gives the edge as it is now. Only its source and the operator may.
func (g Graph) UpdateEdge(ctx context.Context, id string, fields GraphFields) (Edge, error) {
	properties, err := encodeArgument("The properties", fields.Properties)
	if err != nil {
		return Edge{}, err
	}
	return converting(toEdge)(g.rpc.UpdateEdge(ctx, &pb.UpdateEdgeRequest{
		Id: id, Label: optional(fields.Label), TemplateId: optional(fields.TemplateID),
		PropertiesJson: optional(properties), StackId: g.stackID,
	}))
}

// DeleteEdge leaves its nodes as they are.
func (g Graph) DeleteEdge(ctx context.Context, id string) error {
	_, err := g.rpc.DeleteEdge(ctx, &pb.DeleteGraphItemRequest{Id: id, StackId: g.stackID})
	return err
}

// ListEdges gives the edges that pass the filter.
func (g Graph) ListEdges(ctx context.Context, filter EdgeFilter) iter.Seq2[Edge, error] {
	return paged(toEdge, func(token string) ([]*pb.Edge, string, error) {
		page, err := g.rpc.ListEdges(ctx, &pb.ListEdgesRequest{
			SourceNodeId: optional(filter.SourceNodeID), TargetNodeId: optional(filter.TargetNodeID),
			Label: optional(filter.Label), TemplateId: optional(filter.TemplateID), StackId: g.stackID, PageToken: token,
		})
		return page.GetEdges(), page.GetNextPageToken(), err
	})
}

// CountEdges counts the edges that pass the filter.
func (g Graph) CountEdges(ctx context.Context, filter EdgeFilter) (int, error) {
	counted, err := g.rpc.CountEdges(ctx, &pb.CountEdgesRequest{
		SourceNodeId: optional(filter.SourceNodeID), TargetNodeId: optional(filter.TargetNodeID),
		Label: optional(filter.Label), TemplateId: optional(filter.TemplateID), StackId: g.stackID,
	})
	return int(counted.GetCount()), err
}

// Neighbours gives the nodes near one, nearest first and without it, and the edges that led to them.
func (g Graph) Neighbours(ctx context.Context, nodeID string, options NeighbourOptions) (Subgraph, error) {
	return converting(toSubgraph)(g.rpc.GetNeighbours(ctx, &pb.GetNeighboursRequest{
		NodeId: nodeID, Direction: string(options.Direction), StackId: g.stackID,
		Depth: optional(unsigned(options.Depth)), Limit: optional(unsigned(options.Limit)),
	}))
}

// ShortestPath gives the nodes and edges in order along the path. Both are empty when there is none.
func (g Graph) ShortestPath(ctx context.Context, fromNodeID, toNodeID string, direction Direction) (Subgraph, error) {
	return converting(toSubgraph)(g.rpc.FindShortestPath(ctx, &pb.FindShortestPathRequest{
		FromNodeId: fromNodeID, ToNodeId: toNodeID, Direction: string(direction), StackId: g.stackID,
	}))
}
