package tenon

import (
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Record is what a memory says: an [Episode], [Belief], [Value], [Goal], [Note], [Relationship] or [Raw].
//
// An empty string takes the broker's default. Numbers are pointers, as in new(0.9), since 0 is a value too.
type Record interface {
	toProto() *pb.MemoryRecord
}

// An Episode is something that was tried, and how it went.
type Episode struct {
	Objective string   `json:"objective"`
	Outcome   string   `json:"outcome"`
	Lessons   []string `json:"lessons,omitempty"`
	Repeat    []string `json:"repeat,omitempty"`
	Avoid     []string `json:"avoid,omitempty"`
}

// A Belief is held to be true.
type Belief struct {
	Statement string `json:"statement"`
	// Type is "fact" by default.
	Type string `json:"belief_type,omitempty"`
	// Confidence is from 0 to 1, and 0.8 by default.
	Confidence *float64 `json:"confidence,omitempty"`
}

// A Value is a principle to act by.
type Value struct {
	Name      string `json:"name"`
	Statement string `json:"statement"`
	// Priority is from 0 to 100, and 50 by default.
	Priority *int `json:"priority,omitempty"`
}

// A Goal is something to achieve.
type Goal struct {
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	// Type is "task" by default.
	Type string `json:"goal_type,omitempty"`
	// Priority is "low", "medium" (the default) or "high".
	Priority string `json:"priority,omitempty"`
	// Status is "active" (the default), "paused" or "completed".
	Status string `json:"status,omitempty"`
}

// A Note is any text worth keeping.
type Note struct {
	Content string `json:"content"`
	// Type is "note" by default.
	Type string `json:"note_type,omitempty"`
}

// A Relationship exists once for each entity. Writing it again changes only the fields given.
type Relationship struct {
	OtherEntityID string `json:"other_entity_id"`
	// TrustLevel is from 0 to 1, and 0.5 by default.
	TrustLevel      *float64 `json:"trust_level,omitempty"`
	InteractionType string   `json:"interaction_type,omitempty"`
	// Notes is a pointer so that it can be emptied again.
	Notes      *string `json:"notes,omitempty"`
	EntityType string  `json:"entity_type,omitempty"`
}

// Raw is text that nobody has sorted yet.
type Raw struct {
	Content string `json:"content"`
}

// A Memory is a record, with what the broker knows about it.
type Memory struct {
	// ID sorts by the time of writing.
	ID string `json:"id"`
	// Source is "plugin:<name>", "client:<name>" or "operator".
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
	// Kind is "episode", "belief", "value", "goal", "note", "relationship" or "raw".
	Kind string `json:"kind"`
	// Record has its defaults filled in. It is nil for a kind that is newer than this SDK.
	Record      Record   `json:"record"`
	Tags        []string `json:"tags,omitempty"`
	Context     string   `json:"context,omitempty"`
	DerivedFrom []string `json:"derived_from,omitempty"`
	Thread      string   `json:"thread,omitempty"`
	// OccurredAt is zero unless its writer said when it happened.
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	// Supersedes holds the ids of the memories that it corrects.
	Supersedes []string `json:"supersedes,omitempty"`
	// SupersededBy holds the corrections that took effect. With any, it is left out of search and working memory.
	SupersededBy []string `json:"superseded_by,omitempty"`
	// DisputedBy holds the corrections that wait for its source or the operator to settle them.
	DisputedBy []string `json:"disputed_by,omitempty"`
	// Suspect means that it rests on a source that is now distrusted, or was written after reading from one.
	Suspect bool `json:"suspect,omitempty"`

	// These three are for a relationship.
	UpdatedAt        time.Time `json:"updated_at,omitzero"`
	InteractionCount int       `json:"interaction_count,omitempty"`
	Contributors     []string  `json:"contributors,omitempty"`
}

func (e Episode) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Episode{Episode: &pb.Episode{
		Objective: e.Objective, Outcome: e.Outcome, Lessons: e.Lessons, Repeat: e.Repeat, Avoid: e.Avoid,
	}}}
}

func (b Belief) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Belief{Belief: &pb.Belief{
		Statement: b.Statement, BeliefType: optional(b.Type), Confidence: b.Confidence,
	}}}
}

func (v Value) toProto() *pb.MemoryRecord {
	value := &pb.CoreValue{Name: v.Name, Statement: v.Statement}
	if v.Priority != nil {
		value.Priority = new(unsigned(*v.Priority))
	}
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Value{Value: value}}
}

func (g Goal) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Goal{Goal: &pb.Goal{
		Title:       g.Title,
		Description: optional(g.Description),
		GoalType:    optional(g.Type),
		Priority:    optional(g.Priority),
		Status:      optional(g.Status),
	}}}
}

func (n Note) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Note{Note: &pb.Note{Content: n.Content, NoteType: optional(n.Type)}}}
}

func (r Relationship) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Relationship{Relationship: &pb.Relationship{
		OtherEntityId:   r.OtherEntityID,
		TrustLevel:      r.TrustLevel,
		InteractionType: optional(r.InteractionType),
		Notes:           r.Notes,
		EntityType:      optional(r.EntityType),
	}}}
}

func (r Raw) toProto() *pb.MemoryRecord {
	return &pb.MemoryRecord{Kind: &pb.MemoryRecord_Raw{Raw: &pb.Raw{Content: r.Content}}}
}

func toMemory(from *pb.Memory) Memory {
	record := from.GetRecord()
	memory := Memory{
		ID:               from.GetId(),
		Source:           from.GetSource(),
		CreatedAt:        from.GetCreatedAt().AsTime(),
		Tags:             record.GetTags(),
		Context:          record.GetContext(),
		DerivedFrom:      record.GetDerivedFrom(),
		Thread:           record.GetThread(),
		Supersedes:       record.GetSupersedes(),
		SupersededBy:     from.GetSupersededBy(),
		DisputedBy:       from.GetDisputedBy(),
		Suspect:          from.GetSuspect(),
		InteractionCount: int(from.GetInteractionCount()),
		Contributors:     from.GetContributors(),
	}
	if record.GetOccurredAt() != nil {
		memory.OccurredAt = record.OccurredAt.AsTime()
	}
	if from.GetUpdatedAt() != nil {
		memory.UpdatedAt = from.UpdatedAt.AsTime()
	}
	memory.Kind, memory.Record = toRecord(record)
	return memory
}

func toRecord(from *pb.MemoryRecord) (kind string, record Record) {
	switch from.GetKind().(type) {
	case *pb.MemoryRecord_Episode:
		e := from.GetEpisode()
		return "episode", Episode{e.Objective, e.Outcome, e.Lessons, e.Repeat, e.Avoid}
	case *pb.MemoryRecord_Belief:
		b := from.GetBelief()
		return "belief", Belief{b.Statement, b.GetBeliefType(), b.Confidence}
	case *pb.MemoryRecord_Value:
		v := from.GetValue()
		return "value", Value{v.Name, v.Statement, new(int(v.GetPriority()))}
	case *pb.MemoryRecord_Goal:
		g := from.GetGoal()
		return "goal", Goal{g.Title, g.GetDescription(), g.GetGoalType(), g.GetPriority(), g.GetStatus()}
	case *pb.MemoryRecord_Note:
		return "note", Note{from.GetNote().Content, from.GetNote().GetNoteType()}
	case *pb.MemoryRecord_Relationship:
		r := from.GetRelationship()
		return "relationship", Relationship{r.OtherEntityId, r.TrustLevel, r.GetInteractionType(), r.Notes, r.GetEntityType()}
	case *pb.MemoryRecord_Raw:
		return "raw", Raw{from.GetRaw().Content}
	}
	return "", nil
}
