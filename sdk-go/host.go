package tenon

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Host is the broker as a plugin sees it. It stays current, so the one given to Activate can be kept.
type Host struct {
	Services
	plugin *activePlugin
	// What the host was made for, to tell apart in the log the calls that run side by side.
	subject string
}

// CoreID identifies the broker.
func (h *Host) CoreID() string { return h.plugin.context.Load().CoreId }

// PluginName is the name that the broker launched the plugin under.
func (h *Host) PluginName() string { return h.plugin.context.Load().PluginName }

// ActiveStackID is empty when no stack is active.
func (h *Host) ActiveStackID() string { return h.plugin.context.Load().GetActiveStackId() }

// DataDir is a folder that exists, belongs to this plugin and outlives it.
func (h *Host) DataDir() string { return h.plugin.context.Load().DataDir }

// Config decodes the plugin's configuration into target. Fields that it lacks keep their values,
// which makes those the defaults.
func (h *Host) Config(target any) error { return decode(h.plugin.context.Load().ConfigJson, target) }

// Settings decodes the broker's settings for all tools into target.
func (h *Host) Settings(target any) error {
	return decode(h.plugin.context.Load().SettingsJson, target)
}

// Secret gives one of the plugin's secrets. Keep it in memory only.
func (h *Host) Secret(key string) (value string, ok bool) {
	value, ok = h.plugin.context.Load().Secrets[key]
	return value, ok
}

// Log writes to the plugin's log, which `tenon plugin logs` shows.
func (h *Host) Log() *slog.Logger {
	if h.subject == "" {
		return h.plugin.log
	}
	return h.plugin.log.With("in", h.subject)
}

// Lifetime is a context for background work. It ends just before Deactivate runs.
func (h *Host) Lifetime() context.Context { return h.plugin.lifetime }

// SetTools replaces all of the plugin's tools, during Activate or at any time after.
// One that cannot be described to the broker is left out, and the log says why.
func (h *Host) SetTools(tools ...Tool) { h.plugin.setTools(tools) }

// A Call is one run of a tool, a command or OnLoad. What it asks of the broker has that run's stack
// and deadline, and fails once the run has ended.
type Call struct {
	Host
	// Caller is "operator", "client:<name>" or "plugin:<name>".
	Caller string
	// StackID is the stack that the call works on, or empty.
	StackID      string
	ThinkingMode string
	// Timeout is the time that was left when the broker sent the call.
	Timeout time.Duration
	// Traceparent is the W3C trace context, or empty.
	Traceparent string

	request            *request
	input              document
	workflowStateJSON  string
	readsWorkflowState bool
}

func newCall(plugin *activePlugin, request *request, from *pb.ToolExecutionContext) *Call {
	services := plugin.host.Services
	services.channel.callID = from.GetCallId()
	return &Call{
		Host:              Host{Services: services, plugin: plugin, subject: request.subject},
		Caller:            from.GetCaller(),
		StackID:           from.GetStackId(),
		ThinkingMode:      from.GetThinkingMode(),
		Timeout:           time.Duration(from.GetTimeoutMs()) * time.Millisecond,
		Traceparent:       from.GetTraceparent(),
		request:           request,
		workflowStateJSON: from.GetWorkflowStateJson(),
	}
}

// Progress tells the caller how far the call has come. A total of 0 means that it is not known.
// It is cheap enough for any loop: reports that come too fast are merged into the latest.
func (c *Call) Progress(done, total float64, message string) {
	c.request.progress(&pb.Progress{Done: done, Total: optional(total), Message: sendable(message)})
}

// InputJSON is a tool's input as the broker sent it, with base64 for any bytes.
func (c *Call) InputJSON() json.RawMessage { return rawObject(c.input.json()) }

// WorkflowState decodes the outputs of earlier workflow steps, an object by step id, into target.
func (c *Call) WorkflowState(target any) error {
	if !c.readsWorkflowState {
		return Errorf(FailedPrecondition, "To read the workflow state, set ReadsWorkflowState in the tool")
	}
	return decode(c.workflowStateJSON, target)
}
