package tenon

import (
	"context"
	"sync"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// The broker words a missed deadline best, so a handler's own deadline comes just after.
const deadlineSlack = 50 * time.Millisecond

var endedContext = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// A callContext is [context.WithDeadline], put off until it is first used. Most quick handlers never look at
// their context, and so need no timer.
type callContext struct {
	parent   context.Context
	deadline time.Time

	once   sync.Once
	inner  context.Context
	cancel context.CancelFunc
}

func withCallDeadline(ctx context.Context, call *pb.ToolExecutionContext) (context.Context, context.CancelFunc) {
	if call.GetTimeoutMs() == 0 {
		return ctx, func() {}
	}
	c := &callContext{parent: ctx, deadline: time.Now().Add(time.Duration(call.TimeoutMs)*time.Millisecond + deadlineSlack)}
	return c, c.release
}

func (c *callContext) Deadline() (time.Time, bool) { return c.deadline, true }

func (c *callContext) Done() <-chan struct{} { return c.started().Done() }

func (c *callContext) Err() error { return c.started().Err() }

func (c *callContext) Value(key any) any { return c.started().Value(key) }

func (c *callContext) started() context.Context {
	c.once.Do(func() { c.inner, c.cancel = context.WithDeadline(c.parent, c.deadline) })
	return c.inner
}

func (c *callContext) release() {
	c.once.Do(func() { c.inner = endedContext })
	if c.cancel != nil {
		c.cancel()
	}
}
