package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"conformance/members"
	tenon "tenon/sdk"
)

type none struct{}

type textual struct {
	Text string `json:"text"`
}

func (r *reference) tools() []tenon.Tool {
	return []tenon.Tool{
		{
			Name: "greet", Title: "Greeter", Description: "Greet someone.", Category: "manners",
			ReadOnly: true, Idempotent: true, Examples: []any{greetInput{Name: "Ada"}}, Run: tenon.Func(greet),
		},
		{Name: "add", Run: tenon.Func(add)},
		{Name: "split", Run: tenon.Func(split)},
		{Name: "nothing", Run: tenon.Func(nothing)},
		{Name: "echo", Run: tenon.Func(echo)},
		{Name: "repeat", Run: tenon.Func(repeat)},
		{Name: "reverse", Run: tenon.Func(reverse)},
		{Name: "bundle", Run: tenon.Func(bundle)},
		{Name: "picture", Run: tenon.Func(picture)},
		{Name: "attachment", Run: tenon.Func(attachment)},
		{Name: "fail", Run: tenon.Func(fail)},
		{Name: "crash", Run: tenon.Func(crash)},
		{Name: "misreport", OutputSchema: `{"type": "object", "required": ["n"]}`, Run: tenon.Func(misreport)},
		{Name: "count", Run: tenon.Func(count)},
		{Name: "wait", Run: tenon.Func(r.wait)},
		{Name: "block", Run: tenon.Func(block)},
		{Name: "hurry", Timeout: 200 * time.Millisecond, Run: tenon.Func(hurry)},
		{Name: "state", Run: tenon.Func(r.state)},
		{Name: "context", Run: tenon.Func(describeContext)},
		{Name: "offer", Run: tenon.Func(r.offer)},
		{Name: "invoke", Run: tenon.Func(invoke)},
	}
}

type greetInput struct {
	Name     string   `json:"name"`
	Greeting string   `json:"greeting,omitempty"`
	Times    int      `json:"times,omitempty"`
	Tags     []string `json:"tags,omitempty"`
}

func (greetInput) RefineSchema(schema *tenon.Schema) {
	schema.Properties["greeting"].Default = json.RawMessage(`"Hello"`)
	schema.Properties["times"].Default = json.RawMessage(`1`)
}

func greet(_ context.Context, _ *tenon.Call, in greetInput) (textual, error) {
	return textual{strings.Join(slices.Repeat([]string{in.Greeting + ", " + in.Name + "!"}, in.Times), " ")}, nil
}

type addInput struct {
	A int64 `json:"a"`
	B int64 `json:"b"`
}

func add(_ context.Context, _ *tenon.Call, in addInput) (int64, error) { return in.A + in.B, nil }

func split(_ context.Context, _ *tenon.Call, in textual) ([]string, error) {
	return strings.Split(in.Text, " "), nil
}

func nothing(context.Context, *tenon.Call, none) (any, error) { return nil, nil }

func echo(_ context.Context, _ *tenon.Call, in object) (object, error) { return in, nil }

type repeatInput struct {
	Text  string `json:"text"`
	Times int    `json:"times"`
}

func repeat(_ context.Context, _ *tenon.Call, in repeatInput) (textual, error) {
	return textual{strings.Repeat(in.Text, in.Times)}, nil
}

type binary struct {
	Data []byte `json:"data"`
}

func reverse(_ context.Context, _ *tenon.Call, in binary) (binary, error) {
	slices.Reverse(in.Data)
	return in, nil
}

type bundled struct {
	Parts []struct {
		Name string `json:"name"`
		Data []byte `json:"data"`
	} `json:"parts"`
	Extras map[string][]byte `json:"extras"`
}

func bundle(_ context.Context, _ *tenon.Call, in bundled) (bundled, error) { return in, nil }

func picture(context.Context, *tenon.Call, none) (tenon.Content, error) {
	return tenon.ImageResult([]byte{1, 2, 3}, "image/png"), nil
}

func attachment(context.Context, *tenon.Call, none) (tenon.Content, error) {
	return tenon.FileResult([]byte{1, 2, 3}, "my data.bin", ""), nil
}

type failInput struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func fail(_ context.Context, _ *tenon.Call, in failInput) (none, error) {
	return none{}, &tenon.Error{
		Code:       tenon.Code(in.Code),
		Message:    in.Message,
		Violations: []tenon.Violation{{Path: "/code", Message: "chosen"}},
		Details:    json.RawMessage(`{"chosen":true}`),
	}
}

type crashInput struct {
	Message string `json:"message"`
}

func crash(_ context.Context, _ *tenon.Call, in crashInput) (none, error) { panic(in.Message) }

func misreport(context.Context, *tenon.Call, none) (none, error) { return none{}, nil }

type countInput struct {
	To int `json:"to"`
}

func count(_ context.Context, call *tenon.Call, in countInput) (object, error) {
	for i := 1; i <= in.To; i++ {
		call.Progress(float64(i), float64(in.To), fmt.Sprint("step ", i))
	}
	return object{"counted": in.To}, nil
}

type waitInput struct {
	Key string `json:"key"`
}

func (r *reference) wait(ctx context.Context, call *tenon.Call, in waitInput) (none, error) {
	call.Progress(0, 0, "waiting")
	<-ctx.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancelled = append(r.cancelled, in.Key)
	return none{}, ctx.Err()
}

type blockInput struct {
	Path string `json:"path"`
}

func block(_ context.Context, call *tenon.Call, in blockInput) (none, error) {
	call.Progress(0, 0, "blocking")
	for ; ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(in.Path); err == nil {
			return none{}, nil
		}
	}
}

func hurry(ctx context.Context, _ *tenon.Call, _ none) (none, error) {
	<-ctx.Done()
	return none{}, ctx.Err()
}

func (r *reference) state(context.Context, *tenon.Call, none) (object, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return object{
		"activations":     r.saved.Activations,
		"deactivations":   r.saved.Deactivations,
		"context_changes": r.contextChanges,
		"cancelled":       append([]string{}, r.cancelled...),
	}, nil
}

type contextInput struct {
	Key string `json:"key,omitempty"`
}

func (contextInput) RefineSchema(schema *tenon.Schema) {
	schema.Properties["key"].Default = json.RawMessage(`""`)
}

func describeContext(_ context.Context, call *tenon.Call, in contextInput) (object, error) {
	config, settings := object{in.Key: "unset"}, object{}
	if err := call.Config(&config); err != nil {
		return nil, err
	}
	err := call.Settings(&settings)
	secret, _ := call.Secret(in.Key)
	return object{
		"core_id":         call.CoreID(),
		"plugin_name":     call.PluginName(),
		"data_dir":        call.DataDir(),
		"active_stack_id": members.OrNull(call.ActiveStackID()),
		"settings":        settings,
		"caller":          call.Caller,
		"stack_id":        members.OrNull(call.StackID),
		"traceparent":     call.Traceparent,
		"thinking_mode":   members.OrNull(call.ThinkingMode),
		"timeout_ms":      call.Timeout.Milliseconds(),
		"config":          config[in.Key],
		"has_llm":         call.LLM() != nil,
		"secret":          members.OrNull(secret),
	}, err
}

type offerInput struct {
	Name string `json:"name"`
}

func (r *reference) offer(_ context.Context, call *tenon.Call, in offerInput) (none, error) {
	offered := func(context.Context, *tenon.Call, none) (object, error) { return object{"offered": in.Name}, nil }
	call.SetTools(append(r.tools(), tenon.Tool{Name: in.Name, Run: tenon.Func(offered)})...)
	return none{}, nil
}

type invokeInput struct {
	Member string          `json:"member"`
	Args   json.RawMessage `json:"args,omitempty"`
}

func invoke(ctx context.Context, call *tenon.Call, in invokeInput) (object, error) {
	value, err := members.Invoke(ctx, call.Services, call.LLM(), in.Member, in.Args)
	return object{"value": value}, err
}
