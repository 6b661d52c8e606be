package tenon

import (
	"context"
	"encoding/json"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Query is what [Services.Find] looks for.
type Query struct {
	// Text is plain words or a question.
	Text string
	// Mode is "keyword", "vector" or "hybrid". By default it is hybrid with an embedding model, else keyword.
	Mode string
	// Vector stands in for the text's embedding, and must be from the same model.
	Vector []float32
	// Corpora holds any of "memories", "nodes" and "chunks". Empty means all that the caller may read.
	Corpora []string
	// Limit is 10 by default.
	Limit int
	// Thread is a memory's thread, or a document's id for its chunks.
	Thread string
	// OccurredSince is inclusive and OccurredBefore exclusive. What does not say when it occurred
	// counts from when it was written.
	OccurredSince, OccurredBefore time.Time
}

// A Hit is a memory, graph node or imported chunk that was found.
type Hit struct {
	Corpus  string  `json:"corpus"`
	ID      string  `json:"id"`
	Content string  `json:"content"`
	Score   float64 `json:"score"`
	// Source is who wrote it.
	Source string `json:"source"`
	// Metadata has a memory's kind, a node's template_id, or a chunk's document_id, document_name and position.
	Metadata json.RawMessage `json:"metadata"`
	// Similarity is the cosine similarity to the query. It is nil unless the hit was found by its vector.
	Similarity *float64 `json:"similarity,omitempty"`
}

// Find searches memories, graph nodes and imported chunks, and gives the best first.
func (s Services) Find(ctx context.Context, query Query) ([]Hit, error) {
	found, err := pb.NewSearchServiceClient(s.channel).Search(ctx, &pb.SearchRequest{
		Query: query.Text, Mode: query.Mode, Vector: query.Vector, Corpora: query.Corpora,
		Limit: optional(unsigned(query.Limit)), StackId: s.stackID, Thread: optional(query.Thread),
		OccurredSince: timestamp(query.OccurredSince), OccurredBefore: timestamp(query.OccurredBefore),
	})
	return convertAll(found.GetHits(), func(h *pb.SearchHit) Hit {
		return Hit{h.Corpus, h.Id, h.Content, h.Score, h.Source, rawObject(h.MetadataJson), h.Similarity}
	}), err
}
