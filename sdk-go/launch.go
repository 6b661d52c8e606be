package tenon

import (
	"sync/atomic"
	"time"
)

const (
	// Handlers that take longer than this to start are slow enough for each answer to go by itself.
	gatherLimit = 500 * time.Microsecond
	// With this frame a stack has 8 KiB, which is what encoding/json needs for a small value.
	stackReserveBytes = 5 << 10
)

// A launch starts the handlers of one batch of requests, and gathers their quick answers into one message.
//
// Each goroutine starts the next before it runs its own handler. The scheduler then runs them back to back on
// one thread, and moves on at once when a handler blocks or, if a core is free, when it runs long.
type launch struct {
	session  *session
	requests []*request
	began    time.Time
	// While this is set, an answer may wait in the queue, since a flush is still to come.
	isGathering atomic.Bool
}

func (l *launch) start() {
	if len(l.requests) > 0 {
		l.began = time.Now()
		l.isGathering.Store(len(l.requests) > 1)
		go l.run(0)
	}
}

func (l *launch) run(index int) {
	reserveStack(0)
	request := l.requests[index]
	// A handler that runs long must not keep the others' requests in memory.
	l.requests[index] = nil
	isLast := index == len(l.requests)-1
	if l.isGathering.Load() && (isLast || time.Since(l.began) > gatherLimit) {
		l.isGathering.Store(false)
		l.session.sendQueue.Flush()
	}
	if !isLast {
		go l.run(index + 1)
	}
	l.session.handle(request)
}

// reserveStack grows a new goroutine's stack in one step, while there are no frames to move.
//
//go:noinline
func reserveStack(index int) byte {
	var frame [stackReserveBytes]byte
	return frame[index]
}
