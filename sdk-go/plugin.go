package tenon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// A Plugin is what [Serve] offers to the broker. Only Name and Version are required.
//
// Each request runs in a goroutine of its own, and a panic there fails only that request.
type Plugin struct {
	Name string
	// Version is a semantic version.
	Version      string
	Description  string
	Capabilities []string
	Tools        []Tool
	Commands     []Command
	// MaxConcurrency is how many calls the plugin takes at once. Zero leaves it to the broker.
	MaxConcurrency uint32

	// Activate runs first, and an error fails the start. Keep the host for background work,
	// and end that work with [Host.Lifetime].
	Activate func(context.Context, *Host) error
	// Deactivate runs last and once, if Activate succeeded. After SIGTERM or the broker's death,
	// the process has 5 s left.
	Deactivate func(context.Context, *Host) error
	// OnContextChange runs after the active stack, the config or a secret has changed, one at a time.
	OnContextChange func(context.Context, *Host) error
	// Health answers each health check. An error counts as unhealthy.
	Health func(context.Context, *Host) (Health, error)
	// OnStatus gives the plugin's part of the status, and may read the broker's.
	OnStatus func(ctx context.Context, host *Host, status json.RawMessage) (any, error)
	// OnLoad gives the plugin's part of working memory, and may read the broker's.
	OnLoad func(ctx context.Context, call *Call, load json.RawMessage) (any, error)
}

// Health is a plugin's own view of how it is doing. An unhealthy plugin still gets calls.
type Health struct {
	Healthy bool
	Message string
	// Details is written as JSON.
	Details any
}

// A Command is a subcommand that a plugin adds to the tenon command.
type Command struct {
	Name    string
	Summary string
	Run     func(context.Context, *CommandCall) (exitCode int, err error)
}

// A CommandCall is one run of a [Command].
type CommandCall struct {
	*Call
	// Args is what followed the command's name, --help included.
	Args []string
	// WorkingDirectory is where the user ran the command.
	WorkingDirectory string
	// Stdout and Stderr go no faster than the user reads, and fail once the command is cancelled.
	Stdout, Stderr io.Writer
}

// Serve is a plugin's main function. It answers the broker until it is stopped, then ends the process.
func Serve(plugin Plugin) {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		// The broker dates each line.
		ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
			if len(groups) == 0 && attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
	if err := serve(plugin, log); err != nil {
		log.Error(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(plugin Plugin, log *slog.Logger) error {
	address, token := os.Getenv("TENON_ADDRESS"), os.Getenv("TENON_TOKEN")
	if address == "" || token == "" {
		return errors.New("TENON_ADDRESS and TENON_TOKEN are not set. The broker launches a plugin: try `tenon plugin add PATH`")
	}
	// The plugin's own children must not inherit it.
	os.Unsetenv("TENON_TOKEN")
	// The log's pipes break when the broker dies, and a line of log must not stop the saving of state.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM, os.Interrupt)

	conn, err := dial(ConnectOptions{Address: address, Token: token})
	if err != nil {
		return err
	}
	session := newSession(plugin, conn, log)
	ended := make(chan error, 1)
	go func() { ended <- session.attach() }()
	select {
	case err = <-ended:
	case <-terminated:
	}
	return errors.Join(err, session.stop())
}
