package members

import (
	"context"
	"encoding/json"
	"iter"
	"strings"
	"time"

	tenon "tenon/sdk"
)

type serviceArguments struct {
	ID, Label, Name, Type, Description, Direction string
	Content, Format, Tool, State, Kind            string
	IDs, Texts, Corpora                           []string
	Depth, Limit, Retries                         int
	Priority                                      int32
	Force                                         bool
	Temperature                                   *float64
	Messages                                      []tenon.Message
	Properties, Schema, Input, Query              json.RawMessage

	TemplateID    string `json:"template_id"`
	SourceNodeID  string `json:"source_node_id"`
	TargetNodeID  string `json:"target_node_id"`
	NodeID        string `json:"node_id"`
	FromNodeID    string `json:"from_node_id"`
	ToNodeID      string `json:"to_node_id"`
	MaxTokens     int    `json:"max_tokens"`
	ThinkingMode  string `json:"thinking_mode"`
	OperationName string `json:"operation_name"`
	TaskID        string `json:"task_id"`
	DelayMs       int    `json:"delay_ms"`
	TimeoutMs     int    `json:"timeout_ms"`
	occurrence
}

func invokeService(ctx context.Context, s tenon.Services, llm *tenon.LLM, member string, raw json.RawMessage) (any, error) {
	var a serviceArguments
	if err := json.Unmarshal(raw, &a); err != nil {
		return nil, err
	}
	switch service, name, _ := strings.Cut(member, "."); service {
	case "graph":
		return invokeGraph(ctx, s.Graph(), name, a)
	case "llm":
		return invokeLLM(ctx, llm, name, a)
	case "imports":
		return invokeImports(ctx, s.Imports(), name, a)
	case "operations":
		return invokeOperations(ctx, s.Operations(), name, a)
	case "workflows":
		var output json.RawMessage
		err := s.Workflows().Run(ctx, a.Name, a.Input, &output)
		return output, err
	case "search":
		query := tenon.Query{
			Mode: name, Corpora: a.Corpora, Limit: a.Limit,
			Thread: a.Thread, OccurredSince: a.OccurredSince, OccurredBefore: a.OccurredBefore,
		}
		if json.Unmarshal(a.Query, &query.Text) != nil {
			if err := json.Unmarshal(a.Query, &query.Vector); err != nil {
				return nil, err
			}
		}
		return s.Find(ctx, query)
	}
	return unknown(member)
}

func invokeGraph(ctx context.Context, g tenon.Graph, member string, a serviceArguments) (any, error) {
	fields := tenon.GraphFields{Label: a.Label, TemplateID: a.TemplateID, Properties: a.Properties}
	template := tenon.TemplateFields{Name: a.Name, Description: a.Description, Schema: a.Schema}
	nodes := tenon.NodeFilter{Label: a.Label, TemplateID: a.TemplateID}
	edges := tenon.EdgeFilter{Label: a.Label, TemplateID: a.TemplateID, SourceNodeID: a.SourceNodeID, TargetNodeID: a.TargetNodeID}
	switch member {
	case "create_node":
		return g.CreateNode(ctx, fields)
	case "get_node":
		return g.GetNode(ctx, a.ID)
	case "get_nodes":
		return g.GetNodes(ctx, a.IDs...)
	case "update_node":
		return g.UpdateNode(ctx, a.ID, fields)
	case "delete_node":
		return nil, g.DeleteNode(ctx, a.ID)
	case "list_nodes":
		return collect(g.ListNodes(ctx, nodes))
	case "count_nodes":
		return g.CountNodes(ctx, nodes)
	case "create_edge":
		return g.CreateEdge(ctx, a.SourceNodeID, a.TargetNodeID, fields)
	case "get_edge":
		return g.GetEdge(ctx, a.ID)
	case "get_edges":
		return g.GetEdges(ctx, a.IDs...)
	case "update_edge":
		return g.UpdateEdge(ctx, a.ID, fields)
	case "delete_edge":
		return nil, g.DeleteEdge(ctx, a.ID)
	case "list_edges":
		return collect(g.ListEdges(ctx, edges))
	case "count_edges":
		return g.CountEdges(ctx, edges)
	case "create_template":
		return g.CreateTemplate(ctx, a.Type, template)
	case "get_template":
		return g.GetTemplate(ctx, a.ID)
	case "get_templates":
		return g.GetTemplates(ctx, a.IDs...)
	case "update_template":
		return g.UpdateTemplate(ctx, a.ID, template)
	case "delete_template":
		return nil, g.DeleteTemplate(ctx, a.ID, a.Force)
	case "list_templates":
		return collect(g.ListTemplates(ctx, tenon.TemplateFilter{Type: a.Type}))
	case "count_templates":
		return g.CountTemplates(ctx, tenon.TemplateFilter{Type: a.Type})
	case "neighbours":
		return g.Neighbours(ctx, a.NodeID, tenon.NeighbourOptions{Depth: a.Depth, Direction: tenon.Direction(a.Direction), Limit: a.Limit})
	case "shortest_path":
		return g.ShortestPath(ctx, a.FromNodeID, a.ToNodeID, tenon.Direction(a.Direction))
	}
	return unknown(member)
}

func invokeLLM(ctx context.Context, llm *tenon.LLM, member string, a serviceArguments) (any, error) {
	chat := tenon.Chat{Messages: a.Messages, Temperature: a.Temperature, MaxTokens: a.MaxTokens, ThinkingMode: a.ThinkingMode, Schema: a.Schema}
	switch member {
	case "chat":
		return llm.Chat(ctx, chat)
	case "json":
		var answer json.RawMessage
		err := llm.JSON(ctx, chat, &answer)
		return answer, err
	case "embed":
		return llm.Embed(ctx, a.Texts...)
	case "queue_operation":
		return llm.QueueChat(ctx, a.OperationName, chat, a.Priority)
	case "wait_for_result":
		return llm.WaitForResult(ctx, a.TaskID)
	}
	return unknown(member)
}

func invokeImports(ctx context.Context, imports tenon.Imports, member string, a serviceArguments) (any, error) {
	switch member {
	case "add":
		document, operationID, err := imports.Add(ctx, a.Name, strings.NewReader(a.Content), tenon.ImportOptions{Format: a.Format})
		return map[string]any{"document": document, "operation_id": OrNull(operationID)}, err
	case "get":
		return imports.Get(ctx, a.ID)
	case "wait":
		return imports.Wait(ctx, a.ID)
	case "list":
		return collect(imports.List(ctx))
	case "delete":
		return nil, imports.Delete(ctx, a.ID)
	}
	return unknown(member)
}

func invokeOperations(ctx context.Context, operations tenon.Operations, member string, a serviceArguments) (any, error) {
	switch member {
	case "queue":
		return operations.Queue(ctx, a.Tool, a.Input, tenon.QueueOptions{
			Priority: a.Priority, Retries: a.Retries, ThinkingMode: a.ThinkingMode,
			Delay: time.Duration(a.DelayMs) * time.Millisecond, Timeout: time.Duration(a.TimeoutMs) * time.Millisecond,
		})
	case "get":
		return operations.Get(ctx, a.ID)
	case "wait":
		return operations.Wait(ctx, a.ID)
	case "cancel":
		return operations.Cancel(ctx, a.ID)
	case "watch":
		return collect(operations.Watch(ctx, a.ID))
	case "list":
		return collect(operations.List(ctx, tenon.OperationFilter{State: a.State, Kind: a.Kind, Name: a.Name}))
	}
	return unknown(member)
}

func unknown(member string) (any, error) {
	return nil, tenon.Errorf(tenon.Unimplemented, "There is no member %s", member)
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
