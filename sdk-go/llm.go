package tenon

import (
	"context"
	"slices"

	pb "tenon/sdk/gen/tenon/v1"
)

// An LLM is the broker's models. The broker holds the key.
type LLM struct{ rpc pb.LlmServiceClient }

// LLM gives the models. Until one is configured, its methods fail and name the config key to set.
func (c *Client) LLM() *LLM { return &LLM{pb.NewLlmServiceClient(c.channel)} }

// LLM is nil until a model is configured.
func (h *Host) LLM() *LLM {
	if !slices.Contains(h.plugin.context.Load().Services, pb.ServiceKind_SERVICE_KIND_LLM) {
		return nil
	}
	return &LLM{pb.NewLlmServiceClient(h.channel)}
}

// A Message is one turn of a chat.
type Message struct {
	// Role is "system", "user" or "assistant".
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Chat is what a model is asked.
type Chat struct {
	Messages []Message
	// Temperature is the server's own when nil.
	Temperature *float64
	MaxTokens   int
	// ThinkingMode is the reasoning effort; by default, that of the call being handled.
	ThinkingMode string
	// Schema is a JSON Schema. With one, the content is a JSON object that the broker has checked against it.
	Schema any
}

// A ChatResult is a model's answer.
type ChatResult struct {
	Content      string     `json:"content"`
	Model        string     `json:"model"`
	FinishReason string     `json:"finish_reason"`
	Usage        TokenUsage `json:"usage"`
}

// TokenUsage is what the model's server counted.
type TokenUsage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

// Embeddings has a vector for each text, in order.
type Embeddings struct {
	Vectors [][]float32 `json:"vectors"`
	Model   string      `json:"model"`
	Usage   TokenUsage  `json:"usage"`
}

// Chat asks the model, and waits for its answer.
func (l *LLM) Chat(ctx context.Context, chat Chat) (ChatResult, error) {
	request, err := chat.toProto()
	if err != nil {
		return ChatResult{}, err
	}
	return converting(toChatResult)(l.rpc.Chat(ctx, request))
}

// JSON decodes into target an answer that fits the chat's schema, which it must have.
func (l *LLM) JSON(ctx context.Context, chat Chat, target any) error {
	if chat.Schema == nil {
		return Errorf(InvalidArgument, "A chat needs a Schema to be answered in JSON")
	}
	result, err := l.Chat(ctx, chat)
	if err != nil {
		return err
	}
	if err := decode(result.Content, target); err != nil {
		return Errorf(Internal, "The model's answer does not fit %T: %w", target, err)
	}
	return nil
}

// Embed gives the texts' vectors.
func (l *LLM) Embed(ctx context.Context, texts ...string) (Embeddings, error) {
	return converting(func(from *pb.EmbedResponse) Embeddings {
		return Embeddings{convertAll(from.Embeddings, (*pb.Embedding).GetValues), from.Model, toUsage(from.Usage)}
	})(l.rpc.Embed(ctx, &pb.EmbedRequest{Texts: texts}))
}

// QueueChat makes the chat an operation of that name, and gives its id. A higher priority runs first.
func (l *LLM) QueueChat(ctx context.Context, name string, chat Chat, priority int32) (id string, err error) {
	request, err := chat.toProto()
	if err != nil {
		return "", err
	}
	queued, err := l.rpc.QueueChat(ctx, &pb.QueueChatRequest{Chat: request, OperationName: name, Priority: priority})
	return queued.GetOperationId(), err
}

// WaitForResult answers when the queued chat has, or fails as it did. Ending ctx does not cancel the chat.
func (l *LLM) WaitForResult(ctx context.Context, id string) (ChatResult, error) {
	return converting(toChatResult)(l.rpc.WaitChat(ctx, &pb.WaitChatRequest{OperationId: id}))
}

func (c Chat) toProto() (*pb.ChatRequest, error) {
	schema, err := encodeArgument("The schema", c.Schema)
	return &pb.ChatRequest{
		Messages: convertAll(c.Messages, func(m Message) *pb.ChatMessage {
			return &pb.ChatMessage{Role: m.Role, Content: m.Content}
		}),
		Temperature:  c.Temperature,
		MaxTokens:    optional(unsigned(c.MaxTokens)),
		ThinkingMode: optional(c.ThinkingMode),
		SchemaJson:   schema,
	}, err
}

func toChatResult(from *pb.ChatResponse) ChatResult {
	return ChatResult{from.Content, from.Model, from.FinishReason, toUsage(from.Usage)}
}

func toUsage(from *pb.TokenUsage) TokenUsage {
	return TokenUsage{int(from.GetPromptTokens()), int(from.GetCompletionTokens()), int(from.GetTotalTokens())}
}
