package tenon

import (
	"encoding/json"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Node is a thing in the graph.
type Node struct {
	ID         string `json:"id"`
	Label      string `json:"label"`
	TemplateID string `json:"template_id,omitempty"`
	// Properties is an object.
	Properties json.RawMessage `json:"properties"`
	// Source is who made it.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// An Edge leads from one node to another.
type Edge struct {
	ID           string `json:"id"`
	Label        string `json:"label"`
	TemplateID   string `json:"template_id,omitempty"`
	SourceNodeID string `json:"source_node_id"`
	TargetNodeID string `json:"target_node_id"`
	// Properties is an object.
	Properties json.RawMessage `json:"properties"`
	// Source is who made it.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// A Template says what properties its nodes or edges have.
type Template struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Type is "node" or "edge".
	Type        string          `json:"type"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// IsSystem marks one that comes with Tenon, and cannot be changed.
	IsSystem bool `json:"is_system"`
	// Source is who made it.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// A Subgraph is a part of the graph.
type Subgraph struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
	// Truncated says that there were more neighbours than the limit.
	Truncated bool `json:"truncated"`
}

// GraphFields are what a node or an edge is given. In an update, a zero field stays as it is.
type GraphFields struct {
	Label, TemplateID string
	// Properties is written as a JSON object, and replaces all of them.
	Properties any
}

// TemplateFields are what a template is given. In an update, a zero field stays as it is.
type TemplateFields struct {
	Name, Description string
	// Schema is written as JSON, and is a JSON Schema for the properties.
	Schema any
}

// A NodeFilter lets through the nodes that pass every field given.
type NodeFilter struct {
	Label, TemplateID string
}

// An EdgeFilter lets through the edges that pass every field given.
type EdgeFilter struct {
	Label, TemplateID, SourceNodeID, TargetNodeID string
}

// A TemplateFilter lets through the templates that pass every field given.
type TemplateFilter struct {
	// Type is "node" or "edge".
	Type string
}

// A Direction is the way in which edges are followed.
type Direction string

// The directions. BothWays is the zero value.
const (
	BothWays Direction = ""
	Outgoing Direction = "out"
	Incoming Direction = "in"
)

// NeighbourOptions bound a walk from one node.
type NeighbourOptions struct {
	// Depth is 1 by default.
	Depth     int
	Direction Direction
	// Limit is the most nodes to give, 1,000 by default.
	Limit int
}

func toNode(n *pb.Node) Node {
	return Node{n.Id, n.Label, n.GetTemplateId(), rawObject(n.PropertiesJson), n.Source, n.CreatedAt.AsTime(), n.UpdatedAt.AsTime()}
}

func toEdge(e *pb.Edge) Edge {
	return Edge{
		e.Id, e.Label, e.GetTemplateId(), e.SourceNodeId, e.TargetNodeId,
		rawObject(e.PropertiesJson), e.Source, e.CreatedAt.AsTime(), e.UpdatedAt.AsTime(),
	}
}

func toTemplate(t *pb.Template) Template {
	return Template{
		t.Id, t.Name, t.Type, t.Description, rawObject(t.SchemaJson),
		t.IsSystem, t.Source, t.CreatedAt.AsTime(), t.UpdatedAt.AsTime(),
	}
}

func toSubgraph(s *pb.Subgraph) Subgraph {
	return Subgraph{convertAll(s.Nodes, toNode), convertAll(s.Edges, toEdge), s.Truncated}
}
