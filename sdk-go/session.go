package tenon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/batch"
)

const (
	protocolVersion = 1
	// How long a plugin lives on after its stream ends or it is told to stop.
	stopTimeout = 5 * time.Second
	// How long cancelled handlers get to end before the plugin is deactivated under them.
	unwindTimeout = time.Second
)

var (
	errCallEnded = Errorf(FailedPrecondition, "The call has ended")
	errNoReturn  = errors.New("the handler ended without returning")
)

// A session is one Attach stream. It says Hello, then answers every request exactly once.
type session struct {
	plugin    Plugin
	conn      *connection
	log       *slog.Logger
	sendQueue *sendQueue
	handlers  sync.WaitGroup

	mu       sync.Mutex
	open     map[uint32]*request
	active   *activePlugin
	stopping bool
}

func newSession(plugin Plugin, conn *connection, log *slog.Logger) *session {
	sendQueue := batch.NewQueue[*pb.PluginMessage]()
	return &session{plugin: plugin, conn: conn, log: log, sendQueue: sendQueue, open: map[uint32]*request{}}
}

// attach returns when the stream ends.
func (s *session) attach() error {
	stream, err := pb.NewPluginProtocolClient(channel{conn: s.conn}).Attach(context.Background())
	if err != nil {
		return fmt.Errorf("cannot reach the broker: %w", err)
	}
	s.sendQueue.Push(&pb.PluginMessage{Body: &pb.PluginMessage_Hello{Hello: &pb.Hello{
		Name:            s.plugin.Name,
		Version:         s.plugin.Version,
		Description:     s.plugin.Description,
		Capabilities:    s.plugin.Capabilities,
		ProtocolVersion: protocolVersion,
		MaxReceiveBytes: new(uint32(maxReceiveBytes)),
		AcceptsBinary:   true,
	}}})
	go s.sendQueue.Run(stream.Context(), func(messages []*pb.PluginMessage) error {
		return stream.Send(&pb.PluginBatch{Messages: messages})
	})
	for {
		received, err := stream.Recv()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return fmt.Errorf("the stream to the broker ended: %w", err)
		}
		launch := &launch{session: s, requests: make([]*request, 0, len(received.Messages))}
		for _, message := range received.Messages {
			s.receive(message, launch)
		}
		launch.start()
	}
}

// stop cancels what is open, then deactivates the plugin unless the broker already has.
func (s *session) stop() error {
	s.mu.Lock()
	s.stopping = true
	for _, request := range s.open {
		request.cancel(errStopping())
	}
	active := s.active
	s.mu.Unlock()
	if active == nil {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	unwound, deactivated := make(chan struct{}), make(chan error, 1)
	go func() { s.handlers.Wait(); close(unwound) }()
	select {
	case <-unwound:
	case <-time.After(unwindTimeout):
	}
	go func() { deactivated <- active.deactivate(ctx) }()
	select {
	case err := <-deactivated:
		return err
	case <-ctx.Done():
		return fmt.Errorf("stopping took over %s", stopTimeout)
	}
}

func (s *session) receive(message *pb.BrokerMessage, launch *launch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case message.GetCancel() != nil:
		if request := s.open[message.GetCancel().RequestId]; request != nil {
			request.cancel(Errorf(Canceled, "The call was cancelled or ran out of time"))
		}
	case message.GetContextChanged() != nil && s.active != nil:
		s.active.changeContext(message.GetContextChanged())
	case message.Id != 0:
		s.begin(message, launch)
	}
}

// begin needs the lock.
func (s *session) begin(message *pb.BrokerMessage, launch *launch) {
	request := &request{id: message.Id, subject: subjectOf(message), sendQueue: s.sendQueue, message: message, launch: launch}
	if first := message.GetActivate().GetContext(); first != nil && s.active == nil && !s.stopping {
		s.active = newActivePlugin(s, first)
	} else if s.stopping && message.GetDeactivate() == nil {
		request.answer(failureMessage(errStopping()))
		return
	} else if s.active == nil || message.GetActivate() != nil {
		request.answer(failureMessage(Errorf(FailedPrecondition, "Activate comes first, and once")))
		return
	}
	request.ctx, request.cancel = context.WithCancelCause(context.Background())
	s.open[request.id] = request
	// Once stopping, stop is waiting for the handlers already, and for this deactivation too.
	request.plugin, request.isAwaited = s.active, !s.stopping
	if request.isAwaited {
		s.handlers.Add(1)
	}
	launch.requests = append(launch.requests, request)
}

func (s *session) handle(request *request) {
	if request.isAwaited {
		defer s.handlers.Done()
	}
	var answer *pb.PluginMessage
	// This stands if the handler ends its goroutine by runtime.Goexit.
	err := errNoReturn
	defer func() {
		s.mu.Lock()
		delete(s.open, request.id)
		s.mu.Unlock()
		if cancellation := context.Cause(request.ctx); err != nil && cancellation != nil {
			answer = failureMessage(cancellation)
		} else if err != nil {
			s.log.Error(fmt.Sprint(err), "in", request.subject)
			answer = failureMessage(err)
		}
		request.answer(answer)
		request.cancel(errCallEnded)
	}()
	err = guard(func() (err error) {
		answer, err = request.plugin.handle(request, request.message)
		return err
	})
}

// guard turns a panic in the author's code into an error, and leaves its stack in the log.
func guard(run func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			fmt.Fprintf(os.Stderr, "panic: %v\n%s", value, debug.Stack())
			err = Errorf(Unknown, "panic: %v", value)
		}
	}()
	if err := run(); err != nil {
		// An error's own methods can panic too, as those of a nil pointer do.
		return asError(err)
	}
	return nil
}

// subjectOf names a request for the log.
func subjectOf(message *pb.BrokerMessage) string {
	switch body := message.Body.(type) {
	case *pb.BrokerMessage_Execute:
		return body.Execute.Name
	case *pb.BrokerMessage_RunCommand:
		return body.RunCommand.Name
	case nil:
		return "unknown"
	}
	reflected := message.ProtoReflect()
	return string(reflected.WhichOneof(reflected.Descriptor().Oneofs().ByName("body")).Name())
}

func errStopping() error { return Errorf(Unavailable, "The plugin is stopping") }

func failureMessage(err error) *pb.PluginMessage {
	return &pb.PluginMessage{Body: &pb.PluginMessage_Failure{Failure: toFailure(err)}}
}
