// Package tenontest tests a plugin through a real daemon.
package tenontest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"

	tenon "tenon/sdk"
	pb "tenon/sdk/gen/tenon/v1"
)

// A daemon that takes longer than this to stop is killed.
const stopTimeout = 30 * time.Second

// A Broker is a daemon with one plugin added, and the operator's client of it.
type Broker struct {
	*tenon.Client
	// Home is the daemon's temporary home folder.
	Home string
	// Plugin is the name of the plugin under test.
	Plugin string

	t     testing.TB
	admin pb.AdminServiceClient
}

// An Option prepares the plugin under test.
type Option func(*Broker)

// WithConfig sets one key of the plugin's config. The plugin is activated again once all options are set.
func WithConfig(key string, value any) Option { return func(b *Broker) { b.SetConfig(key, value) } }

// WithSecret sets one of the plugin's secrets, as [WithConfig] sets a key.
func WithSecret(key, value string) Option { return func(b *Broker) { b.SetSecret(key, value) } }

// Start runs a daemon in a temporary home, and builds and adds the plugin in dir by link. It uses
// the command in TENON_BIN, else the tenon on the PATH. All is cleaned up when the test ends,
// and a failed test shows the plugin's log.
func Start(t testing.TB, dir string, options ...Option) *Broker {
	t.Helper()
	b := &Broker{Home: t.TempDir(), t: t}
	path, err := filepath.Abs(dir)
	b.must("find the plugin", err)
	b.serve()
	address, err := b.command(t.Context(), "address").Output()
	b.must("find the daemon", err)
	b.Client, err = tenon.Connect(tenon.ConnectOptions{Address: strings.TrimSpace(string(address))})
	b.must("connect", err)
	t.Cleanup(func() { b.Close() })
	b.admin = pb.NewAdminServiceClient(b.Conn())

	add := &pb.AddPluginRequest{Source: &pb.AddPluginRequest_Path{Path: path}, Link: true}
	_, addErr := drain(b.admin.AddPlugin(t.Context(), add))
	listed, err := b.admin.ListPlugins(t.Context(), &pb.ListPluginsRequest{})
	b.must("list the plugins", err)
	for _, plugin := range listed.Plugins {
		if sameFolder(plugin.Path, path) {
			b.Plugin = plugin.Name
		}
	}
	// A plugin that failed only to activate is installed, and may just lack its config.
	if b.Plugin == "" || len(options) == 0 {
		b.must("add "+path, addErr)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The log of %s:\n%s", b.Plugin, b.Log())
		}
	})
	for _, option := range options {
		option(b)
	}
	if len(options) > 0 {
		b.Restart()
	}
	return b
}

// SetConfig sets one key of the plugin's config to the value's JSON.
func (b *Broker) SetConfig(key string, value any) {
	b.t.Helper()
	text, err := json.Marshal(value)
	b.must("encode "+key, err)
	request := &pb.SetPluginConfigRequest{Name: b.Plugin, Key: key, ValueJson: new(string(text))}
	_, err = b.admin.SetPluginConfig(b.t.Context(), request)
	b.must("set "+key, err)
}

// SetSecret sets one of the plugin's secrets.
func (b *Broker) SetSecret(key, value string) {
	b.t.Helper()
	_, err := b.admin.SetPluginSecret(b.t.Context(), &pb.SetPluginSecretRequest{Name: b.Plugin, Key: key, Value: value})
	b.must("set "+key, err)
}

// Restart stops the plugin and starts it again, with the same data.
func (b *Broker) Restart() {
	b.t.Helper()
	_, err := b.admin.UnloadPlugin(b.t.Context(), &pb.UnloadPluginRequest{Name: b.Plugin})
	b.must("stop "+b.Plugin, err)
	_, err = drain(b.admin.LoadPlugin(b.t.Context(), &pb.LoadPluginRequest{Name: b.Plugin}))
	b.must("start "+b.Plugin, err)
}

// Run runs one of the plugin's own commands in the current folder.
func (b *Broker) Run(command string, args ...string) (stdout, stderr string, exitCode int) {
	b.t.Helper()
	dir, err := os.Getwd()
	b.must("find the current folder", err)
	request := &pb.RunPluginCommandRequest{Plugin: b.Plugin, Command: command, Args: args, WorkingDirectory: dir}
	events, err := drain(b.admin.RunPluginCommand(b.t.Context(), request))
	b.must("run "+command, err)
	var out, errOut bytes.Buffer
	for _, event := range events {
		out.Write(event.GetOutput().GetStdout())
		errOut.Write(event.GetOutput().GetStderr())
		exitCode = int(event.GetExitCode())
	}
	return out.String(), errOut.String(), exitCode
}

// Log gives the last 100 lines of the plugin's log.
func (b *Broker) Log() string {
	b.t.Helper()
	// The test's own context has ended by the time that it cleans up.
	pages, err := drain(b.admin.ReadPluginLog(context.Background(), &pb.ReadPluginLogRequest{Name: b.Plugin}))
	b.must("read the log", err)
	var lines []string
	for _, page := range pages {
		lines = append(lines, page.Lines...)
	}
	return strings.Join(lines, "\n")
}

// serve returns once the daemon is ready.
func (b *Broker) serve() {
	b.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	daemon := b.command(ctx, "serve")
	daemon.Cancel = func() error { return daemon.Process.Signal(syscall.SIGTERM) }
	daemon.WaitDelay = stopTimeout
	b.t.Cleanup(func() {
		stop()
		// Its error says only that it was told to stop.
		_ = daemon.Wait()
	})
	stderr, err := daemon.StderrPipe()
	b.must("start the daemon", err)
	b.must("run tenon; put it on the PATH, or name it in TENON_BIN", daemon.Start())

	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var record struct{ Msg string }
		if json.Unmarshal(lines.Bytes(), &record) == nil && record.Msg == "ready" {
			go io.Copy(io.Discard, stderr)
			return
		}
		log.WriteString(lines.Text() + "\n")
	}
	b.t.Fatalf("tenontest: the daemon ended before it was ready:\n%s", &log)
}

// command leaves out the variables that could point it at the user's own daemon or database.
func (b *Broker) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, cmp.Or(os.Getenv("TENON_BIN"), "tenon"), args...)
	command.Env = []string{"TENON_HOME=" + b.Home}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TENON_") || strings.HasPrefix(variable, "TENON_CACHE=") {
			command.Env = append(command.Env, variable)
		}
	}
	return command
}

func (b *Broker) must(step string, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("tenontest: cannot %s: %v", step, err)
	}
}

func sameFolder(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func drain[Event any](stream grpc.ServerStreamingClient[Event], err error) (events []*Event, _ error) {
	for err == nil {
		var event *Event
		if event, err = stream.Recv(); err == nil {
			events = append(events, event)
		}
	}
	if errors.Is(err, io.EOF) {
		return events, nil
	}
	return nil, err
}
