// The reference plugin in Go.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"conformance/members"
	tenon "tenon/sdk"
)

type object = map[string]any

type reference struct {
	mu             sync.Mutex
	saved          savedState
	contextChanges int
	cancelled      []string
}

type savedState struct {
	Activations   int `json:"activations"`
	Deactivations int `json:"deactivations"`
}

func main() {
	r := &reference{}
	tenon.Serve(tenon.Plugin{
		Name:            "reference",
		Version:         "1.2.3",
		Description:     "The reference plugin",
		Capabilities:    []string{"conformance"},
		MaxConcurrency:  16,
		Tools:           r.tools(),
		Commands:        []tenon.Command{{Name: "say", Summary: "Print the arguments", Run: say}},
		Activate:        r.activate,
		Deactivate:      r.deactivate,
		OnContextChange: r.contextChanged,
		Health:          health,
		OnStatus:        r.status,
		OnLoad: func(_ context.Context, call *tenon.Call, _ json.RawMessage) (any, error) {
			return object{"motto": "Hold fast", "stack_id": members.OrNull(call.StackID)}, nil
		},
	})
}

func (r *reference) activate(_ context.Context, host *tenon.Host) error {
	var config struct{ Refuse bool }
	if err := host.Config(&config); err != nil {
		return err
	} else if config.Refuse {
		return errors.New("told to refuse")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	text, err := os.ReadFile(statePath(host))
	if err == nil {
		err = json.Unmarshal(text, &r.saved)
	}
	r.saved.Activations++
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (r *reference) deactivate(ctx context.Context, host *tenon.Host) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.saved.Deactivations++
	text, err := json.Marshal(r.saved)
	if err == nil {
		err = os.WriteFile(statePath(host), text, 0o600)
	}
	if err == nil {
		_, err = host.Remember(ctx, tenon.Raw{Content: "deactivated"})
	}
	return err
}

func statePath(host *tenon.Host) string { return filepath.Join(host.DataDir(), "state.json") }

func (r *reference) contextChanged(context.Context, *tenon.Host) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.contextChanges++
	return nil
}

func health(_ context.Context, host *tenon.Host) (tenon.Health, error) {
	var config struct{ Sick *string }
	if err := host.Config(&config); err != nil || config.Sick == nil {
		return tenon.Health{Healthy: true}, err
	}
	return tenon.Health{Message: *config.Sick, Details: object{"sick": true}}, nil
}

func (r *reference) status(_ context.Context, _ *tenon.Host, status json.RawMessage) (any, error) {
	var broker object
	err := json.Unmarshal(status, &broker)
	r.mu.Lock()
	defer r.mu.Unlock()
	return object{"activations": r.saved.Activations, "core_id": broker["core_id"]}, err
}

func say(_ context.Context, command *tenon.CommandCall) (int, error) {
	if len(command.Args) > 0 && command.Args[0] == "crash" {
		panic("command crashed")
	}
	fmt.Fprintln(command.Stdout, strings.Join(command.Args, "|"))
	fmt.Fprint(command.Stderr, command.WorkingDirectory)
	return len(command.Args), nil
}
