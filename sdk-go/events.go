package tenon

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"google.golang.org/grpc/connectivity"

	pb "tenon/sdk/gen/tenon/v1"
)

// Events is the log of what has happened. A reader gets only what its permissions, stacks and trust allow.
type Events struct {
	rpc     pb.EventServiceClient
	conn    *connection
	stackID *string
}

// Events gives the log.
func (s Services) Events() Events {
	return Events{pb.NewEventServiceClient(s.channel), s.channel.conn, s.stackID}
}

// An Event is one thing that happened.
type Event struct {
	// Cursor is the After with which a subscription goes on from here.
	Cursor string `json:"cursor"`
	// Type is one of the broker's, such as "memory.written", or one such as "plugin:shelf/finished".
	Type    string          `json:"type"`
	Source  string          `json:"source"`
	StackID string          `json:"stack_id,omitempty"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data"`
}

// Decode decodes the event's data into target, with every number exact.
func (e Event) Decode(target any) error { return decode(string(e.Data), target) }

// An EmittedEvent is what the broker made of an event that it has stored.
type EmittedEvent struct {
	Type   string `json:"type"`
	Cursor string `json:"cursor"`
}

// SubscribeOptions say which events to read. With none, that is every event from now on.
type SubscribeOptions struct {
	// Types are patterns in which * stands for any text, such as "node.*".
	Types []string
	// After is an event's cursor, or "0" for the oldest that is kept.
	After string
	// Last is how many of the latest events to begin with, if there is no After.
	Last int
	// NoFollow ends the loop at the present.
	NoFollow bool
	// IncludeDistrusted leaves out nothing for lack of trust. It is only for the operator.
	IncludeDistrusted bool
	// OnMissed is called where events were missed. The loop then goes on after the cursor, unless it
	// gives an error. Without it the loop ends with [ReasonEventsMissed], and {"cursor": …} in Details.
	OnMissed func(cursor string) error
}

// Emit stores an event whose type is the caller's principal, a slash and the name.
// The data may be nil. It needs the memory.write permission.
func (e Events) Emit(ctx context.Context, name string, data any) (EmittedEvent, error) {
	text, err := encodeArgument("The data", data)
	if err != nil {
		return EmittedEvent{}, err
	}
	emitted, err := e.rpc.EmitEvent(ctx, &pb.EmitEventRequest{Name: name, DataJson: text, StackId: e.stackID})
	return EmittedEvent{emitted.GetType(), emitted.GetCursor()}, err
}

// Subscribe gives events, oldest first, of every stack that the reader may use, or of the one given to
// [Services.OnStack]. Cancelling ctx or closing the client ends the loop. Any other error is the last item.
func (e Events) Subscribe(ctx context.Context, options SubscribeOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		// A client that was closed beforehand is refused, as for any other request.
		wasClosed := e.isClosed()
		isEnded := func() bool { return ctx.Err() == context.Canceled || (!wasClosed && e.isClosed()) }
		batches, err := e.rpc.ReadEvents(ctx, &pb.ReadEventsRequest{
			Types: options.Types, After: optional(options.After), Last: unsigned(options.Last), StackId: e.stackID,
			Follow: !options.NoFollow, IncludeDistrusted: options.IncludeDistrusted,
		})
		for err == nil {
			var batch *pb.EventBatch
			if batch, err = batches.Recv(); err != nil {
				break
			}
			if batch.Missed {
				if err := options.missed(cursorBefore(batch)); err != nil {
					yield(Event{}, err)
					return
				}
			}
			for _, event := range batch.Events {
				if isEnded() || !yield(toEvent(event), nil) {
					return
				}
			}
		}
		if err != io.EOF && !isEnded() {
			yield(Event{}, err)
		}
	}
}

func (e Events) isClosed() bool { return e.conn.grpc.GetState() == connectivity.Shutdown }

func (o SubscribeOptions) missed(cursor string) error {
	if o.OnMissed != nil {
		return o.OnMissed(cursor)
	}
	return &Error{
		Code:    DataLoss,
		Reason:  ReasonEventsMissed,
		Message: fmt.Sprintf("Events were missed. Subscribe after %q to go on", cursor),
		Details: fmt.Appendf(nil, `{"cursor":%q}`, cursor),
	}
}

// The batch's own cursor is past its events, so a reader that went on from there would lose them too.
func cursorBefore(batch *pb.EventBatch) string {
	if len(batch.Events) > 0 {
		if sequence, err := strconv.ParseUint(batch.Events[0].Cursor, 10, 64); err == nil {
			return strconv.FormatUint(sequence-1, 10)
		}
	}
	return batch.Cursor
}

func toEvent(from *pb.Event) Event {
	return Event{
		Cursor: from.Cursor, Type: from.Type, Source: from.Source, StackID: from.GetStackId(),
		Time: timeOf(from.Time), Data: rawObject(from.DataJson),
	}
}
