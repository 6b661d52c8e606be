package tenon

import (
	"context"

	pb "tenon/sdk/gen/tenon/v1"
)

// LoadOptions shape working memory.
type LoadOptions struct {
	// Budget is in tokens, from 200 to 500,000, and 8,000 by default.
	Budget int
	// Markdown asks for that in place of JSON.
	Markdown bool
}

// WorkingMemory is the most useful memories and the plugins' parts that fit a budget.
type WorkingMemory struct {
	// Text is all of it, in the format asked for.
	Text       string `json:"text"`
	Budget     int    `json:"budget"`
	UsedTokens int    `json:"used_tokens"`
	// More names the groups, such as "beliefs", that have more memories than fit.
	More         []string      `json:"more"`
	MissingParts []MissingPart `json:"missing_parts"`
	// StackID is empty when there was no stack to read.
	StackID string `json:"stack_id,omitempty"`
}

// A MissingPart says why working memory lacks a plugin's part.
type MissingPart struct {
	Plugin string `json:"plugin"`
	// Reason is "failed", "late", "malformed", "too_large", "distrusted" or "nested".
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Load gives working memory, as text for a prompt.
func (s Services) Load(ctx context.Context, options LoadOptions) (WorkingMemory, error) {
	request := &pb.LoadMemoryRequest{Budget: optional(unsigned(options.Budget)), StackId: s.stackID}
	if options.Markdown {
		request.Format = pb.LoadFormat_LOAD_FORMAT_MARKDOWN
	}
	loaded, err := s.memory().LoadMemory(ctx, request)
	if err != nil {
		return WorkingMemory{}, err
	}
	return WorkingMemory{
		Text:       loaded.Text,
		Budget:     int(loaded.Budget),
		UsedTokens: int(loaded.UsedTokens),
		More:       loaded.More,
		MissingParts: convertAll(loaded.MissingParts, func(part *pb.MissingPart) MissingPart {
			return MissingPart{part.Plugin, part.Reason, part.Message}
		}),
		StackID: loaded.GetStackId(),
	}, nil
}
