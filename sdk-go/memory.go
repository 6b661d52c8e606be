package tenon

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Label adds to a record what every kind can have.
type Label func(*pb.MemoryRecord)

// Tags labels a record with tags.
func Tags(tags ...string) Label {
	return func(record *pb.MemoryRecord) { record.Tags = append(record.Tags, tags...) }
}

// InContext gives a record a free label, such as a project's name, that reads can filter by.
func InContext(context string) Label {
	return func(record *pb.MemoryRecord) { record.Context = optional(context) }
}

// DerivedFrom names the memories that a record rests on.
func DerivedFrom(ids ...string) Label {
	return func(record *pb.MemoryRecord) { record.DerivedFrom = append(record.DerivedFrom, ids...) }
}

// InThread puts a record at the end of a conversation or any other series.
func InThread(thread string) Label {
	return func(record *pb.MemoryRecord) { record.Thread = optional(thread) }
}

// OccurredAt says when what a record tells of happened. The zero time means when it is written.
func OccurredAt(when time.Time) Label {
	return func(record *pb.MemoryRecord) { record.OccurredAt = timestamp(when) }
}

// Supersedes names the memories that a record corrects.
func Supersedes(ids ...string) Label {
	return func(record *pb.MemoryRecord) { record.Supersedes = append(record.Supersedes, ids...) }
}

// Remember stores a record, and gives its id once it is on disk.
// The broker's warnings about it go to a plugin's log, and in a client to [slog.Default].
func (s Services) Remember(ctx context.Context, record Record, labels ...Label) (id string, err error) {
	ids, err := s.RememberAll(ctx, []Record{record}, labels...)
	if len(ids) == 0 {
		return "", err
	}
	return ids[0], nil
}

// RememberAll stores up to 1,000 records in one request, all of them or none, and gives their ids in order.
func (s Services) RememberAll(ctx context.Context, records []Record, labels ...Label) (ids []string, err error) {
	if len(records) == 0 {
		return nil, nil
	}
	request := &pb.WriteMemoriesRequest{StackId: s.stackID}
	for i, record := range records {
		if record == nil {
			return nil, Errorf(InvalidArgument, "Record %d is nil", i)
		}
		labelled := record.toProto()
		for _, label := range labels {
			label(labelled)
		}
		request.Records = append(request.Records, labelled)
	}
	written, err := s.memory().WriteMemories(ctx, request)
	for _, warning := range written.GetWarnings() {
		cmp.Or(s.log, slog.Default()).WarnContext(ctx, warning)
	}
	return written.GetIds(), err
}

// SearchOptions narrow a search.
type SearchOptions struct {
	// Limit is 10 by default.
	Limit int
	// Kinds holds values of [Memory.Kind]. Empty means all.
	Kinds   []string
	Context string
	Thread  string
	// OccurredSince is inclusive and OccurredBefore exclusive. What does not say when it occurred
	// counts from when it was written.
	OccurredSince, OccurredBefore time.Time
}

// A Match is a memory that a search found.
type Match struct {
	Memory Memory `json:"memory"`
	// Content is the record's main text.
	Content string  `json:"content"`
	Score   float64 `json:"score"`
	// Similarity is the cosine similarity to the query. It is nil unless the memory was found by its vector.
	Similarity *float64 `json:"similarity,omitempty"`
	// Count is how many identical memories this one stands for, itself included.
	Count int `json:"count"`
	// Corrections are the memories that dispute it.
	Corrections []Memory `json:"corrections,omitempty"`
}

// Search gives the best matches for plain words or a question, best first.
func (s Services) Search(ctx context.Context, query string, options SearchOptions) ([]Match, error) {
	found, err := s.memory().SearchMemories(ctx, &pb.SearchMemoriesRequest{
		Query:          query,
		Limit:          optional(unsigned(options.Limit)),
		RecordTypes:    options.Kinds,
		Context:        optional(options.Context),
		Thread:         optional(options.Thread),
		OccurredSince:  timestamp(options.OccurredSince),
		OccurredBefore: timestamp(options.OccurredBefore),
		StackId:        s.stackID,
	})
	if err != nil {
		return nil, err
	}
	return convertAll(found.Results, func(match *pb.MemoryMatch) Match {
		return Match{
			Memory:     toMemory(match.Memory),
			Content:    match.Content,
			Score:      match.Score,
			Similarity: match.Similarity,
			// An older broker sends no count.
			Count:       int(max(match.Count, 1)),
			Corrections: convertAll(match.Corrections, toMemory),
		}
	}), nil
}

// GetMemoryOptions widen what [Services.GetMemory] sees.
type GetMemoryOptions struct {
	// IncludeDistrusted leaves out nothing for lack of trust. It is only for the operator.
	IncludeDistrusted bool
}

// GetMemory gives nil when there is none to be seen.
func (s Services) GetMemory(ctx context.Context, id string, options GetMemoryOptions) (*Memory, error) {
	request := &pb.GetMemoryRequest{Id: id, IncludeDistrusted: options.IncludeDistrusted, StackId: s.stackID}
	found, err := s.memory().GetMemory(ctx, request)
	return optionalMemory(found.GetMemory()), err
}

// A MemoryFilter lets through the memories that pass every field given.
type MemoryFilter struct {
	// Kinds holds values of [Memory.Kind].
	Kinds                []string
	Source, Context, Tag string
	// IncludeDistrusted leaves out nothing for lack of trust. It is only for the operator.
	IncludeDistrusted bool
	// PageSize is how many are fetched at a time, 100 by default.
	PageSize int
	Thread   string
	// OccurredSince is inclusive and OccurredBefore exclusive. What does not say when it occurred
	// counts from when it was written.
	OccurredSince, OccurredBefore time.Time
}

// ListMemories goes from the newest, and fetches each page as the loop reaches it. An error is the last item.
func (s Services) ListMemories(ctx context.Context, filter MemoryFilter) iter.Seq2[Memory, error] {
	return paged(toMemory, func(token string) ([]*pb.Memory, string, error) {
		page, err := s.memory().ListMemories(ctx, &pb.ListMemoriesRequest{
			RecordTypes:       filter.Kinds,
			Source:            optional(filter.Source),
			Context:           optional(filter.Context),
			Tag:               optional(filter.Tag),
			Thread:            optional(filter.Thread),
			OccurredSince:     timestamp(filter.OccurredSince),
			OccurredBefore:    timestamp(filter.OccurredBefore),
			IncludeDistrusted: filter.IncludeDistrusted,
			StackId:           s.stackID,
			PageSize:          unsigned(filter.PageSize),
			PageToken:         token,
		})
		return page.GetMemories(), page.GetNextPageToken(), err
	})
}

// A RelationshipFilter lets through the relationships that pass every field given.
type RelationshipFilter struct {
	EntityID, EntityType string
	// MinTrust is inclusive.
	MinTrust float64
}

// GetRelationships gives memories whose records are of type [Relationship], newest first.
func (s Services) GetRelationships(ctx context.Context, filter RelationshipFilter) ([]Memory, error) {
	return collect(paged(toMemory, func(token string) ([]*pb.Memory, string, error) {
		page, err := s.memory().GetRelationships(ctx, &pb.GetRelationshipsRequest{
			EntityId:   optional(filter.EntityID),
			EntityType: optional(filter.EntityType),
			MinTrust:   optional(filter.MinTrust),
			StackId:    s.stackID,
			PageToken:  token,
		})
		return page.GetRelationships(), page.GetNextPageToken(), err
	}))
}

// A GoalFilter lets through the goals that pass every field given.
type GoalFilter struct {
	Status, Context string
}

// GetGoals gives memories whose records are of type [Goal], newest first.
func (s Services) GetGoals(ctx context.Context, filter GoalFilter) ([]Memory, error) {
	return collect(paged(toMemory, func(token string) ([]*pb.Memory, string, error) {
		page, err := s.memory().GetGoals(ctx, &pb.GetGoalsRequest{
			Status: optional(filter.Status), Context: optional(filter.Context), StackId: s.stackID, PageToken: token,
		})
		return page.GetGoals(), page.GetNextPageToken(), err
	}))
}

// SetGoalStatus makes a goal "active", "paused" or "completed", and gives it as it is now.
// Only the goal's own source and the operator may.
func (s Services) SetGoalStatus(ctx context.Context, id, status string) (*Memory, error) {
	changed, err := s.memory().SetGoalStatus(ctx, &pb.SetGoalStatusRequest{Id: id, Status: status, StackId: s.stackID})
	return optionalMemory(changed.GetGoal()), err
}

// Forget deletes memories and counts them. Anyone but the operator forgets only what they wrote.
func (s Services) Forget(ctx context.Context, ids ...string) (int, error) {
	if len(ids) == 0 {
		return 0, nil
	}
	forgotten, err := s.memory().ForgetMemories(ctx, &pb.ForgetMemoriesRequest{Ids: ids, StackId: s.stackID})
	return int(forgotten.GetCount()), err
}

// ForgetSource deletes all that a source, such as "plugin:shelf", wrote in the stack, and counts it.
func (s Services) ForgetSource(ctx context.Context, source string) (int, error) {
	forgotten, err := s.memory().ForgetMemories(ctx, &pb.ForgetMemoriesRequest{Source: &source, StackId: s.stackID})
	return int(forgotten.GetCount()), err
}

func (s Services) memory() pb.MemoryServiceClient { return pb.NewMemoryServiceClient(s.channel) }

func optionalMemory(from *pb.Memory) *Memory {
	if from == nil {
		return nil
	}
	return new(toMemory(from))
}

// timestamp leaves out the zero time.
func timestamp(when time.Time) *timestamppb.Timestamp {
	if when.IsZero() {
		return nil
	}
	return timestamppb.New(when)
}

// unsigned keeps a number that does not fit from wrapping into one that the broker would accept.
func unsigned(n int) uint32 {
	if n < 0 || int64(n) > math.MaxUint32 {
		return math.MaxUint32
	}
	return uint32(n)
}
