// Package members calls the SDK by a member's name, for the plugin and the driver alike.
package members

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	tenon "tenon/sdk"
)

// The arguments of all members. Those of a record are read into the record itself.
type arguments struct {
	ID, Query, Source, Context, Tag, Status, Format string
	Entity, Domain, Evidence, Tool, Category        string
	IDs, Tags, Supersedes, Texts                    []string
	Limit, Budget                                   int
	Score                                           float64
	Input                                           json.RawMessage

	DerivedFrom []string `json:"derived_from"`
	RecordTypes []string `json:"record_types"`
	PageSize    int      `json:"page_size"`
	EntityID    string   `json:"entity_id"`
	EntityType  string   `json:"entity_type"`
	MinTrust    float64  `json:"min_trust"`

	OccurredAt time.Time `json:"occurred_at"`
	occurrence
}

// The arguments that narrow a read to a thread or a period.
type occurrence struct {
	Thread         string
	OccurredSince  time.Time `json:"occurred_since"`
	OccurredBefore time.Time `json:"occurred_before"`
}

// Invoke gives the member's value, ready to be written as JSON.
func Invoke(ctx context.Context, s tenon.Services, llm *tenon.LLM, member string, raw json.RawMessage) (any, error) {
	var a arguments
	if raw == nil {
		raw = json.RawMessage("{}")
	}
	var on struct {
		StackID string `json:"stack_id"`
	}
	if err := json.Unmarshal(raw, &on); err != nil {
		return nil, err
	}
	s = s.OnStack(on.StackID)
	if service, _, ok := strings.Cut(member, "."); ok && service != "tools" {
		return invokeService(ctx, s, llm, member, raw)
	}
	if err := json.Unmarshal(raw, &a); err != nil {
		return nil, err
	}
	if record := emptyRecord(member); record != nil {
		if err := json.Unmarshal(raw, record); err != nil {
			return nil, err
		}
		return id(s.Remember(ctx, record, tenon.Tags(a.Tags...), tenon.InContext(a.Context), tenon.DerivedFrom(a.DerivedFrom...),
			tenon.InThread(a.Thread), tenon.OccurredAt(a.OccurredAt), tenon.Supersedes(a.Supersedes...)))
	}
	switch member {
	case "search":
		matches, err := s.Search(ctx, a.Query, tenon.SearchOptions{
			Limit: a.Limit, Kinds: a.RecordTypes, Context: a.Context,
			Thread: a.Thread, OccurredSince: a.OccurredSince, OccurredBefore: a.OccurredBefore,
		})
		return each(matches, func(match tenon.Match) any {
			return map[string]any{
				"memory": flatten(match.Memory), "content": match.Content, "score": match.Score,
				"similarity": match.Similarity, "count": match.Count, "corrections": each(match.Corrections, flatten),
			}
		}), err
	case "get_memory":
		return one(s.GetMemory(ctx, a.ID, tenon.GetMemoryOptions{}))
	case "list_memories":
		filter := tenon.MemoryFilter{
			Kinds: a.RecordTypes, Source: a.Source, Context: a.Context, Tag: a.Tag, PageSize: a.PageSize,
			Thread: a.Thread, OccurredSince: a.OccurredSince, OccurredBefore: a.OccurredBefore,
		}
		return many(collect(s.ListMemories(ctx, filter)))
	case "get_goals":
		return many(s.GetGoals(ctx, tenon.GoalFilter{Status: a.Status, Context: a.Context}))
	case "get_relationships":
		return many(s.GetRelationships(ctx, tenon.RelationshipFilter{EntityID: a.EntityID, EntityType: a.EntityType, MinTrust: a.MinTrust}))
	case "set_goal_status":
		return one(s.SetGoalStatus(ctx, a.ID, a.Status))
	case "forget":
		return s.Forget(ctx, a.IDs...)
	case "forget_source":
		return s.ForgetSource(ctx, a.Source)
	case "load":
		return s.Load(ctx, tenon.LoadOptions{Budget: a.Budget, Markdown: a.Format == "markdown"})
	case "trust_set":
		return id(s.TrustSet(ctx, a.Entity, a.Domain, a.Score, a.Evidence))
	case "trust_get":
		return s.TrustGet(ctx, a.Entity, a.Domain)
	case "trust_history":
		return s.TrustHistory(ctx, a.Entity, tenon.TrustFilter{Domain: a.Domain})
	case "tools.call":
		var output json.RawMessage
		err := s.CallTool(ctx, a.Tool, a.Input, &output)
		return output, err
	case "tools.call_binary":
		return callBinary(ctx, s, a.Tool, a.Texts)
	case "tools.list":
		tools, err := s.ListTools(ctx, a.Category)
		return each(tools, func(tool *tenon.ToolInfo) any { return tool.Id }), err
	}
	return unknown(member)
}

func callBinary(ctx context.Context, s tenon.Services, tool string, texts []string) (any, error) {
	type part struct {
		Data []byte `json:"data"`
	}
	var input, output struct {
		Parts []part `json:"parts"`
	}
	for _, text := range texts {
		input.Parts = append(input.Parts, part{[]byte(text)})
	}
	err := s.CallTool(ctx, tool, input, &output)
	return each(output.Parts, func(given part) any { return string(given.Data) }), err
}

// OrNull writes the SDK's empty string as the suite's absence.
func OrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func emptyRecord(kind string) tenon.Record {
	return map[string]tenon.Record{
		"episode":      &tenon.Episode{},
		"belief":       &tenon.Belief{},
		"value":        &tenon.Value{},
		"goal":         &tenon.Goal{},
		"note":         &tenon.Note{},
		"relationship": &tenon.Relationship{},
		"raw":          &tenon.Raw{},
	}[kind]
}

func id(id string, err error) (any, error) { return OrNull(id), err }

func one(memory *tenon.Memory, err error) (any, error) {
	if memory == nil {
		return nil, err
	}
	return flatten(*memory), err
}

func many(memories []tenon.Memory, err error) (any, error) { return each(memories, flatten), err }

func each[T any](items []T, convert func(T) any) []any {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func flatten(memory tenon.Memory) any {
	none := []string{}
	flat := map[string]any{
		"tags": none, "derived_from": none, "lessons": none, "repeat": none, "avoid": none,
		"supersedes": none, "superseded_by": none, "disputed_by": none, "suspect": false,
	}
	text, err := json.Marshal(memory)
	if err == nil {
		err = json.Unmarshal(text, &flat)
	}
	if err != nil {
		panic(err)
	}
	maps.Copy(flat, flat["record"].(map[string]any))
	delete(flat, "record")
	return flat
}
