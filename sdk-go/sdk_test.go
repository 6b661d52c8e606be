package tenon_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	tenon "tenon/sdk"
	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/tenontest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, cause error, code tenon.Code) *tenon.Error {
	t.Helper()
	err, ok := errors.AsType[*tenon.Error](cause)
	if !ok || err.Code != code {
		t.Fatalf("got %#v, want the code %s", cause, code)
	}
	return err
}

func TestProbe(t *testing.T) {
	broker := tenontest.Start(t, "testdata/probe", tenontest.WithSecret("KEY", "k"), tenontest.WithConfig("n", 1))
	ctx := t.Context()
	var before, after struct {
		Pid        int
		Token, Dir string
	}
	must(t, broker.CallTool(ctx, "probe.process", nil, &before))

	t.Run("schemas agree with encoding/json", func(t *testing.T) {
		const all = `{"count":9007199254740993,"bytes":"AAE=","big":123456789012345678901234567890,` +
			`"when":"2020-01-02T03:04:05Z","address":"127.0.0.1","raw":[1.50]}`
		for _, c := range []struct{ tool, input, want string }{
			{"awkward", all, all},
			{"awkward", `{"count":1.0e3,"text":"<\" 2.0"}`, `{"count":1000,"text":"<\" 2.0"}`},
			{"raw", `{"a": 1.50}`, `{"a": 1.50}`},
			{"empties", `{}`, `{"list":null,"map":null,"pointer":null}`},
			{"nil_map", `{}`, `{}`},
		} {
			var got json.RawMessage
			must(t, broker.CallTool(ctx, "probe."+c.tool, json.RawMessage(c.input), &got))
			if string(got) != c.want {
				t.Errorf("%s: got %s, want %s", c.tool, got, c.want)
			}
		}
	})

	t.Run("bytes are bytes or base64, as the output's type has them", func(t *testing.T) {
		input := struct{ Data []byte }{[]byte("abc")}
		var typed struct{ Result []byte }
		must(t, broker.CallTool(ctx, "probe.wipe", input, &typed))
		var untyped map[string]any
		must(t, broker.CallTool(ctx, "probe.wipe", input, &untyped))
		if string(typed.Result) != `{"Data":"YWJj"}` || untyped["result"] != "eyJEYXRhIjoiWVdKaiJ9" {
			t.Errorf("got %s and %v", typed.Result, untyped)
		}
	})

	t.Run("a wrapped result's bytes are under /result", func(t *testing.T) {
		request := &pb.CallToolRequest{Tool: "probe.wipe", InputJson: `{"Data":""}`, AcceptsBinary: true}
		response, err := pb.NewToolServiceClient(broker.Conn()).CallTool(ctx, request)
		must(t, err)
		if got := response.GetOutput().GetBinaryValues(); len(got) != 1 || got[0].Path != "/result" {
			t.Errorf("got %v", response)
		}
	})

	t.Run("a handler that blocks or spins holds up no other", func(t *testing.T) {
		holding, cancel := context.WithCancel(ctx)
		var heard, ended sync.WaitGroup
		for _, how := range []string{"", "block", "", "spin", "", "block", "", "block"} {
			heard.Add(1)
			ended.Go(func() {
				hear := sync.OnceFunc(heard.Done)
				defer hear()
				onProgress := tenon.OnProgress(func(tenon.Progress) { hear() })
				err := broker.CallTool(holding, "probe.hold", map[string]string{"How": how}, nil, onProgress)
				if (how == "" && err != nil) || (how != "" && !errors.Is(err, context.Canceled)) {
					t.Errorf("%q: got %v", how, err)
				}
			})
		}
		heard.Wait()
		cancel()
		ended.Wait()
	})

	t.Run("an import takes a table's options and gives warnings", func(t *testing.T) {
		imports := broker.Imports()
		const table = "Titel\nK\xe4se:b\nc:d"
		added, _, err := imports.Add(ctx, "a.csv", strings.NewReader(table), tenon.ImportOptions{Delimiter: ":", Encoding: "latin1"})
		must(t, err)
		ready, err := imports.Wait(ctx, added.ID)
		must(t, err)
		if !strings.Contains(ready.Warnings, "line 2 as the header (Käse, b)") {
			t.Errorf("the warnings are %q", ready.Warnings)
		}
		_, _, err = imports.Add(ctx, "a.csv", strings.NewReader(table), tenon.ImportOptions{HeaderRow: new(uint32)})
		wantCode(t, err, tenon.InvalidArgument)
	})

	t.Run("an integer that overflows is refused by its path", func(t *testing.T) {
		err := broker.CallTool(ctx, "probe.awkward", json.RawMessage(`{"count":9223372036854775808}`), nil)
		if got := wantCode(t, err, tenon.InvalidArgument).Violations; len(got) != 1 || got[0].Path != "/count" {
			t.Errorf("got %v", got)
		}
	})

	t.Run("a tool with no derivable schema is left out", func(t *testing.T) {
		wantCode(t, broker.CallTool(ctx, "probe.tree", nil, nil), tenon.NotFound)
		if log := broker.Log(); !strings.Contains(log, "probe.tree is left out") {
			t.Errorf("the log is %q", log)
		}
	})

	t.Run("a fault fails only its call", func(t *testing.T) {
		for how, code := range map[string]tenon.Code{
			"goexit": tenon.Unknown, "nil error": tenon.Unknown, "binary error": tenon.Unknown,
			"binary result": tenon.Internal, "nan": tenon.Internal, "wrapped": tenon.NotFound,
		} {
			wantCode(t, broker.CallTool(ctx, "probe.misbehave", map[string]string{"How": how}, nil), code)
		}
		wantCode(t, broker.CallTool(ctx, "probe.\xff", nil, nil), tenon.InvalidArgument)
		_, err := broker.Remember(ctx, tenon.Raw{Content: "\xff"})
		wantCode(t, err, tenon.InvalidArgument)
		_, err = broker.Remember(ctx, tenon.Value{Name: "a", Statement: "b", Priority: new(-1)})
		wantCode(t, err, tenon.InvalidArgument)
		must(t, broker.CallTool(ctx, "probe.process", nil, &after))
		if after != before || after.Token != "" {
			t.Errorf("the process was %v, and is %v", before, after)
		}
	})

	t.Run("what JSON cannot hold is refused by its path", func(t *testing.T) {
		type inner struct {
			Skipped func()  `json:"-"`
			Mean    float64 `json:"a/b"`
		}
		loop := map[string]any{}
		loop["again"] = loop
		for path, input := range map[string]any{
			"/a~1b":   struct{ inner }{inner{Mean: math.Inf(1)}},
			"/list/1": map[string]any{"list": []any{nil, make(chan int)}},
			"/Run":    &struct{ Run func() }{},
			"/again":  loop,
		} {
			err := wantCode(t, broker.CallTool(ctx, "probe.raw", input, nil), tenon.InvalidArgument)
			if len(err.Violations) != 1 || err.Violations[0].Path != path {
				t.Errorf("got %v, want %s", err.Violations, path)
			}
		}
		err := wantCode(t, broker.CallTool(ctx, "probe.misbehave", map[string]string{"How": "nan"}, nil), tenon.Internal)
		if !strings.Contains(err.Message, "/means/1") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a workflow runs from its text", func(t *testing.T) {
		const yaml = `{name: once, steps: [{id: same, tool: probe.raw, input: {n: "{{ inputs.n }}"}}]}`
		var got struct{ N int }
		must(t, broker.Workflows().RunYAML(ctx, yaml, map[string]int{"n": 2}, &got))
		if got.N != 2 {
			t.Errorf("got %v", got)
		}
	})

	t.Run("a plugin subscribes from its activation, and emits", func(t *testing.T) {
		ping, err := broker.Events().Emit(ctx, "ping", map[string]int{"n": 1})
		must(t, err)
		// The loop is not left, so it ends only because cancelling ends it.
		reading, cancel := context.WithCancel(ctx)
		defer cancel()
		var got struct{ N int }
		for pong, err := range broker.Events().Subscribe(reading, tenon.SubscribeOptions{Types: []string{"*/pong"}, After: ping.Cursor}) {
			must(t, err)
			must(t, pong.Decode(&got))
			if pong.Source != "plugin:probe" || pong.StackID != "default" || pong.Time.IsZero() {
				t.Errorf("got %v", pong)
			}
			cancel()
		}
		if ping.Type != "operator/ping" || got.N != 1 {
			t.Errorf("got %v for %v", got, ping)
		}
	})

	t.Run("closing a client ends its subscription", func(t *testing.T) {
		t.Setenv("TENON_ADDRESS", "")
		t.Setenv("TENON_HOME", broker.Home)
		client, err := tenon.Connect(tenon.ConnectOptions{})
		must(t, err)
		for _, err := range client.Events().Subscribe(ctx, tenon.SubscribeOptions{Last: 1}) {
			must(t, err)
			client.Close()
		}
	})

	t.Run("a reader is told that it missed events", func(t *testing.T) {
		read := func(options tenon.SubscribeOptions) (last error) {
			options.NoFollow = true
			for _, err := range broker.Events().Subscribe(ctx, options) {
				last = err
			}
			return last
		}
		const unknown = "999999999999999"
		missed := wantCode(t, read(tenon.SubscribeOptions{After: unknown}), tenon.DataLoss)
		var details struct{ Cursor string }
		must(t, json.Unmarshal(missed.Details, &details))
		must(t, read(tenon.SubscribeOptions{After: details.Cursor}))
		told := ""
		must(t, read(tenon.SubscribeOptions{After: unknown, OnMissed: func(cursor string) error {
			told = cursor
			return nil
		}}))
		if missed.Reason != tenon.ReasonEventsMissed || details.Cursor == "" || told == "" {
			t.Errorf("got %#v, and was told %q", missed, told)
		}
	})

	t.Run("a flood of progress is merged into the latest", func(t *testing.T) {
		reports, last := 0, 0.0
		must(t, broker.CallTool(ctx, "probe.flood", nil, nil, tenon.OnProgress(func(p tenon.Progress) {
			reports, last = reports+1, p.Done
		})))
		if reports > 20_000 || last != 200_000 {
			t.Errorf("got %d reports, up to %v", reports, last)
		}
	})

	t.Run("a command's output may be large and binary", func(t *testing.T) {
		if stdout, _, code := broker.Run("spill"); stdout != strings.Repeat("\xff", 5<<20) || code != 7 {
			t.Errorf("got %d bytes and the code %d", len(stdout), code)
		}
	})

	t.Run("a call with an ended context is never sent", func(t *testing.T) {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		err := wantCode(t, broker.CallTool(ended, "probe.raw", nil, nil), tenon.Canceled)
		if err.MayHaveRun || !errors.Is(err, context.Canceled) {
			t.Errorf("got %#v", err)
		}
	})

	t.Run("the plugin saves its state when the broker dies", func(t *testing.T) {
		saved := filepath.Join(before.Dir, "saved")
		must(t, os.RemoveAll(saved))
		status, err := pb.NewAdminServiceClient(broker.Conn()).GetStatus(ctx, &pb.GetStatusRequest{})
		must(t, err)
		must(t, syscall.Kill(int(status.Pid), syscall.SIGKILL))
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(saved); err == nil {
				break
			} else if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
		wantCode(t, broker.CallTool(ctx, "probe.raw", nil, nil), tenon.Unavailable)
	})
}

func TestStrayPanicLeavesItsStackInTheLog(t *testing.T) {
	broker := tenontest.Start(t, "testdata/probe", tenontest.WithSecret("KEY", "k"))
	wantCode(t, broker.CallTool(t.Context(), "probe.misbehave", map[string]string{"How": "stray panic"}, nil), tenon.Unavailable)
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(broker.Log(), "main.misbehave"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log is %q", broker.Log())
		}
	}
}

func TestRetryIsSafeWithNoDaemon(t *testing.T) {
	t.Setenv("TENON_ADDRESS", "")
	t.Setenv("TENON_HOME", t.TempDir())
	client, err := tenon.Connect(tenon.ConnectOptions{})
	must(t, err)
	defer client.Close()
	_, writeErr := client.Remember(t.Context(), tenon.Raw{Content: "a"})
	for _, err := range []error{writeErr, client.CallTool(t.Context(), "a.b", nil, nil)} {
		if wantCode(t, err, tenon.Unavailable).MayHaveRun {
			t.Errorf("%v may have run", err)
		}
	}
}
