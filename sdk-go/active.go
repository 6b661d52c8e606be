package tenon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/payload"
)

// An activePlugin is a plugin from Activate on. It runs the author's code for each request.
type activePlugin struct {
	Plugin
	host      *Host
	log       *slog.Logger
	sendQueue *sendQueue
	context   atomic.Pointer[pb.PluginContext]

	lifetime    context.Context
	endLifetime context.CancelFunc
	// Held from the start until activation ends, and then by each lifecycle hook in turn.
	lifecycle sync.Mutex
	running   bool

	mu           sync.RWMutex
	tools        map[string]*preparedTool
	registration *pb.Registration
	registered   bool
}

func newActivePlugin(s *session, first *pb.PluginContext) *activePlugin {
	p := &activePlugin{Plugin: s.plugin, log: s.log, sendQueue: s.sendQueue}
	p.host = &Host{Services: Services{channel: channel{conn: s.conn}, log: s.log}, plugin: p}
	p.lifetime, p.endLifetime = context.WithCancel(context.Background())
	p.context.Store(first)
	p.lifecycle.Lock()
	return p
}

func (p *activePlugin) handle(request *request, message *pb.BrokerMessage) (*pb.PluginMessage, error) {
	switch body := message.Body.(type) {
	case *pb.BrokerMessage_Activate:
		return nil, p.activate(request)
	case *pb.BrokerMessage_Execute:
		return p.execute(request, body.Execute)
	case *pb.BrokerMessage_RunCommand:
		return p.runCommand(request, body.RunCommand)
	case *pb.BrokerMessage_HealthCheck:
		return p.checkHealth(request.ctx)
	case *pb.BrokerMessage_Deactivate:
		return p.result(struct{}{}, p.deactivate(request.ctx))
	case *pb.BrokerMessage_OnStatus:
		if p.OnStatus != nil {
			return p.result(p.OnStatus(request.ctx, p.host, rawObject(body.OnStatus.StatusJson)))
		}
	case *pb.BrokerMessage_OnLoad:
		if p.OnLoad != nil {
			ctx, release := withCallDeadline(request.ctx, body.OnLoad.Context)
			defer release()
			return p.result(p.OnLoad(ctx, newCall(p, request, body.OnLoad.Context), rawObject(body.OnLoad.LoadJson)))
		}
	}
	return failureMessage(Errorf(Unimplemented, "The plugin does not implement this request")), nil
}

// activate answers the request itself, so that no change of tools can slip between the list and its sending.
func (p *activePlugin) activate(request *request) error {
	defer p.lifecycle.Unlock()
	p.setTools(p.Tools)
	if err := p.runHook(request.ctx, p.Activate); err != nil {
		return err
	}
	p.running = true
	p.mu.Lock()
	defer p.mu.Unlock()
	request.answer(p.registrationMessage())
	p.registered = true
	return nil
}

// deactivate runs the hook once, however often it is asked for, and only after a successful activation.
func (p *activePlugin) deactivate(ctx context.Context) error {
	p.endLifetime()
	p.lifecycle.Lock()
	defer p.lifecycle.Unlock()
	if !p.running {
		return nil
	}
	p.running = false
	return p.runHook(ctx, p.Deactivate)
}

// changeContext takes effect at once, for the requests that follow it.
func (p *activePlugin) changeContext(next *pb.PluginContext) {
	p.context.Store(next)
	go func() {
		p.lifecycle.Lock()
		defer p.lifecycle.Unlock()
		if !p.running {
			return
		}
		if err := p.runHook(p.lifetime, p.OnContextChange); err != nil {
			p.log.Error(err.Error(), "in", "context_changed")
		}
	}()
}

func (p *activePlugin) runHook(ctx context.Context, hook func(context.Context, *Host) error) error {
	if hook == nil {
		return nil
	}
	return guard(func() error { return hook(ctx, p.host) })
}

func (p *activePlugin) setTools(tools []Tool) {
	byID := make(map[string]*preparedTool, len(tools))
	registration := &pb.Registration{MaxConcurrency: optional(p.MaxConcurrency)}
	for _, tool := range tools {
		id := toolID(tool.Namespace, tool.Name, p.host.PluginName())
		var prepared *preparedTool
		err := guard(func() (err error) {
			prepared, err = tool.prepare()
			return err
		})
		if err == nil && byID[id] != nil {
			err = errors.New("another tool has the same id")
		}
		if err != nil {
			p.log.Error("The tool " + id + " is left out: " + err.Error())
			continue
		}
		byID[id] = prepared
		registration.Tools = append(registration.Tools, prepared.definition)
	}
	for _, command := range p.Commands {
		described := &pb.Command{Name: sendable(command.Name), Summary: sendable(command.Summary)}
		registration.Commands = append(registration.Commands, described)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.tools, p.registration = byID, registration
	if p.registered && p.lifetime.Err() == nil {
		p.sendQueue.Push(p.registrationMessage())
	}
}

// registrationMessage needs the lock.
func (p *activePlugin) registrationMessage() *pb.PluginMessage {
	return &pb.PluginMessage{Body: &pb.PluginMessage_Registration{Registration: p.registration}}
}

func (p *activePlugin) execute(request *request, execute *pb.Execute) (*pb.PluginMessage, error) {
	p.mu.RLock()
	tool := p.tools[toolID(execute.Namespace, execute.Name, p.host.PluginName())]
	p.mu.RUnlock()
	if tool == nil {
		id := toolID(execute.Namespace, execute.Name, p.host.PluginName())
		return nil, Errorf(NotFound, "The plugin no longer has the tool %s", id)
	}
	ctx, release := withCallDeadline(request.ctx, execute.Context)
	defer release()
	call := newCall(p, request, execute.Context)
	call.input, call.readsWorkflowState = document{execute.InputJson, execute.Input}, tool.definition.ReadsWorkflowState
	output, err := tool.handler.run(ctx, call)
	if err != nil {
		return nil, err
	}
	if execute.AcceptsBinary {
		if result := p.binaryResult(output, tool.wrapsResult); result != nil {
			return &pb.PluginMessage{Body: &pb.PluginMessage_Result{Result: result}}, nil
		}
	}
	return p.resultMessage(encodeResult(output, tool.wrapsResult))
}

// binaryResult gives nil for an output with no bytes. One that may not be sendable is left to be judged as text.
func (p *activePlugin) binaryResult(output any, wrapsResult bool) *pb.Payload {
	result := payload.Encode(output, func(value any) (string, error) { return encodeResult(value, wrapsResult) })
	if result == nil || int64(proto.Size(result)) > int64(p.context.Load().MaxPayloadBytes) || !utf8.ValidString(result.Json) {
		return nil
	}
	return result
}

func (p *activePlugin) runCommand(request *request, run *pb.RunCommand) (*pb.PluginMessage, error) {
	index := slices.IndexFunc(p.Commands, func(command Command) bool { return command.Name == run.Name })
	if index < 0 {
		return nil, Errorf(NotFound, "The plugin has no command %s", run.Name)
	}
	ctx, release := withCallDeadline(request.ctx, run.Context)
	defer release()
	code, err := p.Commands[index].Run(ctx, &CommandCall{
		Call:             newCall(p, request, run.Context),
		Args:             run.Args,
		WorkingDirectory: run.WorkingDirectory,
		Stdout:           commandWriter{request: request},
		Stderr:           commandWriter{request: request, isStderr: true},
	})
	if err == nil && (code < 0 || code > 255) {
		err = Errorf(Internal, "The command returned %d; an exit code is from 0 to 255", code)
	}
	return &pb.PluginMessage{Body: &pb.PluginMessage_ExitCode{ExitCode: int32(code)}}, err
}

func (p *activePlugin) checkHealth(ctx context.Context) (*pb.PluginMessage, error) {
	answer := &pb.PluginHealth{Healthy: true}
	err := guard(func() error {
		if p.Health == nil {
			return nil
		}
		health, err := p.Health(ctx, p.host)
		answer.Healthy, answer.Message = health.Healthy, sendable(health.Message)
		if err == nil && health.Details != nil {
			answer.DetailsJson, err = encodeResult(health.Details, false)
		}
		return errors.Join(err, p.checkSendable(answer.DetailsJson))
	})
	if err != nil {
		p.log.Error(err.Error(), "in", "health_check")
		answer = &pb.PluginHealth{Message: sendable(err.Error())}
	}
	return &pb.PluginMessage{Body: &pb.PluginMessage_Health{Health: answer}}, nil
}

func (p *activePlugin) result(value any, err error) (*pb.PluginMessage, error) {
	if err != nil {
		return nil, err
	}
	return p.resultMessage(encodeResult(value, false))
}

func (p *activePlugin) resultMessage(text string, err error) (*pb.PluginMessage, error) {
	if err == nil {
		err = p.checkSendable(text)
	}
	return &pb.PluginMessage{Body: &pb.PluginMessage_ResultJson{ResultJson: text}}, err
}

// checkSendable refuses what would end the stream. The broker enforces the limit itself, up to twice its size.
func (p *activePlugin) checkSendable(text string) error {
	if limit := int64(p.context.Load().MaxPayloadBytes); int64(len(text)) > 2*limit {
		return Errorf(ResourceExhausted, "The output has %d bytes; limits.max_payload_bytes allows %d", len(text), limit)
	}
	if !utf8.ValidString(text) {
		return Errorf(Internal, "The output is not UTF-8")
	}
	return nil
}
