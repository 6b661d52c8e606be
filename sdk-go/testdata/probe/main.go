// A plugin that does what only Go can get wrong.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"

	tenon "tenon/sdk"
)

type awkward struct {
	Count   int64           `json:"count,omitempty"`
	Text    string          `json:"text,omitempty"`
	Bytes   []byte          `json:"bytes,omitempty"`
	Big     big.Int         `json:"big,omitzero"`
	When    *time.Time      `json:"when,omitempty"`
	Address netip.Addr      `json:"address,omitzero"`
	Raw     json.RawMessage `json:"raw,omitempty"`
}

type empties struct {
	List    []string       `json:"list"`
	Map     map[string]int `json:"map"`
	Pointer *int           `json:"pointer"`
}

type tree struct{ Children []tree }

func same[T any](_ context.Context, _ *tenon.Call, input T) (T, error) { return input, nil }

func zero[T any](context.Context, *tenon.Call, any) (output T, _ error) { return output, nil }

func misbehave(_ context.Context, call *tenon.Call, input struct{ How string }) (any, error) {
	switch input.How {
	case "goexit":
		runtime.Goexit()
	case "nil error":
		return nil, (*tenon.Error)(nil)
	case "binary error":
		call.Progress(1, 1, "\xff")
		return nil, errors.New("\xff")
	case "binary result":
		return json.RawMessage("{\"a\":\"\xff\"}"), nil
	case "stray panic":
		go func() { panic("stray") }()
		select {}
	case "nan":
		return map[string]any{"means": []float64{1, math.NaN()}}, nil
	}
	return nil, fmt.Errorf("looking: %w", tenon.Errorf(tenon.NotFound, "gone"))
}

// wipe changes its bytes, and then gives the input as it came.
func wipe(_ context.Context, call *tenon.Call, input struct{ Data []byte }) ([]byte, error) {
	clear(input.Data)
	return call.InputJSON(), nil
}

// hold ends at once, or else says that it has begun and blocks or spins until it is cancelled.
func hold(ctx context.Context, call *tenon.Call, input struct{ How string }) (any, error) {
	if input.How == "" {
		return nil, nil
	}
	call.Progress(0, 0, "")
	for input.How == "spin" && ctx.Err() == nil {
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func flood(_ context.Context, call *tenon.Call, _ any) (any, error) {
	for i := range 200_000 {
		call.Progress(float64(i+1), 0, "")
	}
	return nil, nil
}

func process(_ context.Context, call *tenon.Call, _ any) (any, error) {
	return map[string]any{"pid": os.Getpid(), "token": os.Getenv("TENON_TOKEN"), "dir": call.DataDir()}, nil
}

func spill(_ context.Context, command *tenon.CommandCall) (int, error) {
	_, err := command.Stdout.Write(bytes.Repeat([]byte{0xff}, 5<<20))
	return 7, err
}

func answerPings(host *tenon.Host) {
	ctx, events := host.Lifetime(), host.Events()
	for ping, err := range events.Subscribe(ctx, tenon.SubscribeOptions{Types: []string{"operator/ping"}, Last: 1}) {
		if err == nil {
			_, err = events.Emit(ctx, "pong", ping.Data)
		}
		if err != nil {
			host.Log().Warn(err.Error())
		}
	}
}

func main() {
	tenon.Serve(tenon.Plugin{
		Name:    "probe",
		Version: "1.0.0",
		Tools: []tenon.Tool{
			{Name: "awkward", Run: tenon.Func(same[awkward])},
			{Name: "raw", Run: tenon.Func(same[json.RawMessage])},
			{Name: "tree", Run: tenon.Func(same[tree])},
			{Name: "empties", Run: tenon.Func(zero[empties])},
			{Name: "nil_map", Run: tenon.Func(zero[map[string]int])},
			{Name: "misbehave", Run: tenon.Func(misbehave)},
			{Name: "wipe", Run: tenon.Func(wipe)},
			{Name: "hold", Run: tenon.Func(hold)},
			{Name: "flood", Run: tenon.Func(flood)},
			{Name: "process", Run: tenon.Func(process)},
		},
		Commands: []tenon.Command{{Name: "spill", Run: spill}},
		Activate: func(_ context.Context, host *tenon.Host) error {
			if _, ok := host.Secret("KEY"); !ok {
				return errors.New("no KEY")
			}
			go answerPings(host)
			return nil
		},
		Deactivate: func(_ context.Context, host *tenon.Host) error {
			host.Log().Info("saving")
			return os.WriteFile(filepath.Join(host.DataDir(), "saved"), nil, 0o600)
		},
	})
}
