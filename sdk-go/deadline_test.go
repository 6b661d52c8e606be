package tenon

import (
	"context"
	"errors"
	"testing"

	pb "tenon/sdk/gen/tenon/v1"
)

func TestCallContextEnds(t *testing.T) {
	const hourMs = 3_600_000
	reason := errors.New("the reason")
	for name, c := range map[string]struct {
		timeoutMs uint32
		end       func(cancel context.CancelCauseFunc, release func())
		want      error
	}{
		"at its deadline":  {1, func(context.CancelCauseFunc, func()) {}, context.DeadlineExceeded},
		"with its request": {hourMs, func(cancel context.CancelCauseFunc, _ func()) { cancel(reason) }, reason},
		"with its handler": {hourMs, func(_ context.CancelCauseFunc, release func()) { release() }, context.Canceled},
	} {
		for _, isUsedFirst := range []bool{false, true} {
			parent, cancel := context.WithCancelCause(t.Context())
			ctx, release := withCallDeadline(parent, &pb.ToolExecutionContext{TimeoutMs: c.timeoutMs})
			if isUsedFirst {
				child, stop := context.WithCancel(ctx)
				defer stop()
				ctx = child
			}
			c.end(cancel, release)
			<-ctx.Done()
			if _, ok := ctx.Deadline(); !ok || context.Cause(ctx) != c.want {
				t.Errorf("%s, used first %v: got %v", name, isUsedFirst, context.Cause(ctx))
			}
		}
	}
}
