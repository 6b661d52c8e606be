// The Go client's driver for the conformance suite.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"conformance/members"
	tenon "tenon/sdk"
)

type request struct {
	ID, Target       int
	Op, Tool, Member string
	Args             json.RawMessage
	Progress         bool

	InputJSON    string `json:"input_json"`
	TimeoutMs    *int   `json:"timeout_ms"`
	StackID      string `json:"stack_id"`
	ThinkingMode string `json:"thinking_mode"`
	Traceparent  string `json:"traceparent"`
}

type driver struct {
	client *tenon.Client
	// The cancel function of each open request, by id.
	open    sync.Map
	writing sync.Mutex
}

func main() {
	client, err := tenon.Connect(tenon.ConnectOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	d := &driver{client: client}
	for requests := json.NewDecoder(os.Stdin); ; {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		ctx, cancel := context.WithCancel(context.Background())
		d.open.Store(r.ID, cancel)
		go func() {
			defer cancel()
			defer d.open.Delete(r.ID)
			if value, err := d.run(ctx, r); err != nil {
				d.write(r.ID, "error", describe(err))
			} else {
				d.write(r.ID, "value", value)
			}
		}()
	}
}

func (d *driver) run(ctx context.Context, r request) (any, error) {
	switch r.Op {
	case "call":
		options := []tenon.CallOption{tenon.ThinkingMode(r.ThinkingMode), tenon.Traceparent(r.Traceparent)}
		if r.TimeoutMs != nil {
			options = append(options, tenon.Timeout(time.Duration(*r.TimeoutMs)*time.Millisecond))
		}
		if r.Progress {
			options = append(options, tenon.OnProgress(func(p tenon.Progress) { d.write(r.ID, "progress", p) }))
		}
		var output json.RawMessage
		err := d.client.OnStack(r.StackID).CallTool(ctx, r.Tool, json.RawMessage(r.InputJSON), &output, options...)
		return string(output), err
	case "cancel":
		if cancel, ok := d.open.Load(r.Target); ok {
			cancel.(context.CancelFunc)()
		}
		return nil, nil
	case "invoke":
		return members.Invoke(ctx, d.client.Services, d.client.LLM(), r.Member, r.Args)
	case "await_tool":
		for tools, err := range d.client.WatchTools(ctx, "") {
			if err != nil || slices.ContainsFunc(tools, func(tool *tenon.ToolInfo) bool { return tool.Id == r.Tool }) {
				return nil, err
			}
		}
	}
	return nil, tenon.Errorf(tenon.Unimplemented, "Cannot do %s", r.Op)
}

func (d *driver) write(id int, key string, value any) {
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"id": id, key: value}); err != nil {
		log.Fatal(err)
	}
}

func describe(cause error) map[string]any {
	err, ok := errors.AsType[*tenon.Error](cause)
	if !ok {
		log.Fatalf("%v is no *tenon.Error", cause)
	}
	return map[string]any{
		"code":         err.Code,
		"message":      err.Message,
		"reason":       err.Reason,
		"may_have_run": err.MayHaveRun,
		"violations":   append([]tenon.Violation{}, err.Violations...),
		"details_json": string(err.Details),
	}
}
