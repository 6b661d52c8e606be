package tenon

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "tenon/sdk/gen/tenon/v1"
)

// Operations is the durable queue of background work. Only whoever queued an operation and the operator see it.
type Operations struct {
	rpc     pb.OperationServiceClient
	stackID *string
}

// Operations gives the queue.
func (s Services) Operations() Operations {
	return Operations{pb.NewOperationServiceClient(s.channel), s.stackID}
}

// An Operation is one piece of background work.
type Operation struct {
	ID string `json:"id"`
	// Kind is "tool", "chat", "import" or "workflow".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// State is "queued" or "running"; then, for good, "succeeded", "failed" or "cancelled".
	State    string          `json:"state"`
	Owner    string          `json:"owner"`
	StackID  string          `json:"stack_id,omitempty"`
	Priority int32           `json:"priority"`
	Attempts int             `json:"attempts"`
	Input    json.RawMessage `json:"input"`
	Output   json.RawMessage `json:"output"`
	// Failure is why it failed or was cancelled, or why its last attempt did.
	Failure  *Error    `json:"failure,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	// ParentID is the operation that it is a part of, and Key its name there.
	ParentID  string    `json:"parent_id,omitempty"`
	Key       string    `json:"key,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// QueueOptions say when and how an operation runs.
type QueueOptions struct {
	// Priority is higher for what runs first.
	Priority int32
	Delay    time.Duration
	// Retries are further attempts after a failure. Bad input is not tried again.
	Retries int
	// Timeout is for each attempt.
	Timeout      time.Duration
	ThinkingMode string
}

// An OperationFilter lets through the operations that pass every field given.
type OperationFilter struct {
	State, Kind, Name string
	// ParentID is empty for those that are part of no other.
	ParentID string
}

// Queue stores a call of a tool, which a plugin needs the tools.call permission for.
func (o Operations) Queue(ctx context.Context, tool string, input any, options QueueOptions) (Operation, error) {
	text, err := encodeArgument("The input", input)
	if err != nil {
		return Operation{}, err
	}
	request := &pb.QueueOperationRequest{
		Tool: tool, InputJson: text, StackId: o.stackID, ThinkingMode: optional(options.ThinkingMode),
		Priority: options.Priority, Retries: unsigned(options.Retries),
	}
	if options.Delay > 0 {
		request.DelayMs = milliseconds(options.Delay)
	}
	if options.Timeout != 0 {
		request.TimeoutMs = new(milliseconds(options.Timeout))
	}
	return converting(toOperation)(o.rpc.QueueOperation(ctx, request))
}

// Get gives the operation as it is now.
func (o Operations) Get(ctx context.Context, id string) (Operation, error) {
	return converting(toOperation)(o.rpc.GetOperation(ctx, &pb.GetOperationRequest{Id: id}))
}

// Wait gives the operation once it has ended, however it did. Ending ctx does not cancel it.
func (o Operations) Wait(ctx context.Context, id string) (Operation, error) {
	return converting(toOperation)(o.rpc.WaitOperation(ctx, &pb.WaitOperationRequest{Id: id}))
}

// Watch gives the operation now and after each change, until it has ended. An error is the last item.
func (o Operations) Watch(ctx context.Context, id string) iter.Seq2[Operation, error] {
	return func(yield func(Operation, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		changes, err := o.rpc.WatchOperation(ctx, &pb.WatchOperationRequest{Id: id})
		for err == nil {
			var changed *pb.Operation
			if changed, err = changes.Recv(); err == nil && !yield(toOperation(changed), nil) {
				return
			}
		}
		if err != io.EOF {
			yield(Operation{}, err)
		}
	}
}

// Cancel leaves one that has ended as it is.
func (o Operations) Cancel(ctx context.Context, id string) (Operation, error) {
	return converting(toOperation)(o.rpc.CancelOperation(ctx, &pb.CancelOperationRequest{Id: id}))
}

// List goes from the newest, without inputs and outputs. An error is the last item.
func (o Operations) List(ctx context.Context, filter OperationFilter) iter.Seq2[Operation, error] {
	return paged(toOperation, func(token string) ([]*pb.Operation, string, error) {
		page, err := o.rpc.ListOperations(ctx, &pb.ListOperationsRequest{
			State: optional(filter.State), Kind: optional(filter.Kind), Name: optional(filter.Name),
			ParentId: optional(filter.ParentID), PageToken: token,
		})
		return page.GetOperations(), page.GetNextPageToken(), err
	})
}

func toOperation(from *pb.Operation) Operation {
	operation := Operation{
		ID: from.Id, Kind: from.Kind, Name: from.Name, State: from.State, Owner: from.Owner,
		StackID: from.GetStackId(), Priority: from.Priority, Attempts: int(from.Attempts),
		Input: rawObject(from.InputJson), Output: rawObject(from.OutputJson),
		ParentID: from.GetParentId(), Key: from.GetKey(),
		CreatedAt: timeOf(from.CreatedAt), StartedAt: timeOf(from.StartedAt), EndedAt: timeOf(from.EndedAt),
	}
	if from.Failure != nil {
		operation.Failure = fromFailure(from.Failure)
	}
	if p := from.Progress; p != nil {
		operation.Progress = &Progress{p.Done, p.GetTotal(), p.Message}
	}
	return operation
}

func timeOf(stamp *timestamppb.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.AsTime()
}
