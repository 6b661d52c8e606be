package tenon

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"reflect"
	"time"
	"unicode/utf8"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/payload"
)

// The broker words a missed timeout best. This end steps in only when the broker is silent.
const timeoutGrace = time.Second

// It is no JSON, so a broker that knows no Payload refuses the call, and quotes this.
const needsNewerBroker = "Upgrade the broker"

// Progress is how far a call has come.
type Progress struct {
	Done float64 `json:"done"`
	// Total is 0 when it is not known.
	Total   float64 `json:"total,omitempty"`
	Message string  `json:"message"`
}

// ToolInfo is a tool as the broker lists it.
type ToolInfo = pb.Tool

// A CallOption changes one call of a tool.
type CallOption func(*callOptions)

type callOptions struct {
	onProgress   func(*pb.Progress)
	timeout      *time.Duration
	thinkingMode string
	traceparent  string
}

// OnProgress hears a call's progress, in the calling goroutine and before the call returns.
func OnProgress(report func(Progress)) CallOption {
	return func(options *callOptions) {
		options.onProgress = func(p *pb.Progress) { report(Progress{p.Done, p.GetTotal(), p.Message}) }
	}
}

// Timeout has the broker end the call. Unlike that of a context's deadline, its error has a Reason.
func Timeout(timeout time.Duration) CallOption {
	return func(options *callOptions) { options.timeout = &timeout }
}

// ThinkingMode is passed on to the tool.
func ThinkingMode(mode string) CallOption {
	return func(options *callOptions) { options.thinkingMode = mode }
}

// Traceparent is the W3C trace context to continue; by default, that of the call being handled.
func Traceparent(traceparent string) CallOption {
	return func(options *callOptions) { options.traceparent = traceparent }
}

// CallTool sends input as JSON and decodes the result into output. Either may be nil, and a
// [json.RawMessage] passes unchanged. A number decoded into an interface is a [json.Number].
// A []byte in either travels as bytes, and reads as base64 in a string or an interface.
//
// Ending ctx cancels the tool's handler. Calls from all goroutines share one batched stream.
// A plugin needs the tools.call permission.
func (s Services) CallTool(ctx context.Context, tool string, input, output any, options ...CallOption) error {
	var chosen callOptions
	for _, option := range options {
		option(&chosen)
	}
	if ctx.Err() != nil {
		return contextError(ctx, false)
	}
	request, err := s.callRequest(tool, input, chosen)
	if err != nil {
		return err
	}
	request.AcceptsBinary = payload.HasBytes(reflect.TypeOf(output))
	if deadline, ok := ctx.Deadline(); ok {
		request.TimeoutMs = new(milliseconds(time.Until(deadline)))
	}
	if chosen.timeout != nil {
		if *chosen.timeout <= 0 {
			return Errorf(InvalidArgument, "The timeout must be above 0, not %s", *chosen.timeout)
		}
		limit := milliseconds(*chosen.timeout)
		if request.TimeoutMs == nil || limit < *request.TimeoutMs {
			request.TimeoutMs = &limit
		}
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, time.Duration(limit)*time.Millisecond+timeoutGrace)
		defer release()
	}

	result, err := s.channel.conn.call(ctx, request, chosen.onProgress)
	if err != nil {
		return err
	}
	return decodeOutput(tool, result, output)
}

// decodeOutput reads the result of the named tool or workflow into output, unless that is nil.
func decodeOutput(name string, result document, output any) error {
	if output == nil {
		return nil
	}
	if err := result.decode(output, decode); err != nil {
		mismatch := Errorf(Internal, "The output of %s does not fit %T: %w", name, output, err)
		mismatch.MayHaveRun = true
		return mismatch
	}
	return nil
}

func (s Services) callRequest(tool string, input any, chosen callOptions) (*pb.CallToolRequest, error) {
	encoded, err := encodeInput(input)
	if err != nil {
		return nil, err
	}
	request := &pb.CallToolRequest{
		Tool:         tool,
		InputJson:    encoded.text,
		Input:        encoded.payload,
		StackId:      s.stackID,
		ThinkingMode: optional(chosen.thinkingMode),
		Traceparent:  chosen.traceparent,
		ParentCallId: s.channel.callID,
	}
	// A request that cannot be encoded would end the stream that all calls share.
	for _, each := range []string{tool, encoded.text, encoded.payload.GetJson(), chosen.thinkingMode, chosen.traceparent, request.GetStackId()} {
		if !utf8.ValidString(each) {
			return nil, Errorf(InvalidArgument, "The call of %q has text that is not UTF-8", tool)
		}
	}
	return request, nil
}

func encodeInput(input any) (document, error) {
	if binary := payload.Encode(input, encode); binary != nil {
		return document{needsNewerBroker, binary}, nil
	}
	text, err := encode(input)
	if err != nil {
		return document{}, notJSON(InvalidArgument, "The input is not JSON", input, err)
	}
	if raw, _ := input.(json.RawMessage); text == "null" && raw == nil {
		text = "{}"
	}
	return document{text: text}, nil
}

// ListTools gives the tools that this caller may use, ordered by id. An empty category means all.
func (s Services) ListTools(ctx context.Context, category string) ([]*ToolInfo, error) {
	same := func(tool *ToolInfo) *ToolInfo { return tool }
	return collect(paged(same, func(token string) ([]*ToolInfo, string, error) {
		request := &pb.ListToolsRequest{Category: category, PageToken: token}
		page, err := pb.NewToolServiceClient(s.channel).ListTools(ctx, request)
		return page.GetTools(), page.GetNextPageToken(), err
	}))
}

// WatchTools gives that list now and after each change, until ctx ends or the loop is left.
// Any other error is the last item.
func (s Services) WatchTools(ctx context.Context, category string) iter.Seq2[[]*ToolInfo, error] {
	return func(yield func([]*ToolInfo, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		notices, err := pb.NewToolServiceClient(s.channel).WatchTools(ctx, &pb.WatchToolsRequest{})
		for err == nil {
			if _, err = notices.Recv(); err != nil {
				break
			}
			var tools []*ToolInfo
			if tools, err = s.ListTools(ctx, category); err == nil && !yield(tools, nil) {
				return
			}
		}
		if ctx.Err() == nil && err != io.EOF {
			yield(nil, err)
		}
	}
}
