// Package batch lets many goroutines write to one stream, since the broker's cost is by the gRPC message.
package batch

import (
	"context"
	"runtime"
	"sync"

	"google.golang.org/protobuf/proto"
)

// MaxBytes is the size that a batch passes only when it holds a single message.
const MaxBytes = 1 << 20

const (
	// Few enough that the peer can start on one batch while the next is on its way.
	maxMessages = 64
	// A message's tag and length within its batch, at most.
	framingBytes = 6
)

// A Queue holds messages until the stream can take them. It never waits for more to come.
type Queue[M proto.Message] struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []M
	taken   chan struct{}
}

// NewQueue makes an empty queue, which sends nothing until [Queue.Run].
func NewQueue[M proto.Message]() *Queue[M] {
	return &Queue[M]{wake: make(chan struct{}, 1)}
}

// Push adds a message without blocking.
func (q *Queue[M]) Push(message M) {
	q.Add(message)
	q.Flush()
}

// Add is Push, except that the message may wait until the next Push or Flush.
func (q *Queue[M]) Add(message M) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, message)
}

// Flush has the writer send what is waiting. It does not block.
func (q *Queue[M]) Flush() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Ready waits until the writer has taken all that was pushed, which holds a producer to the stream's pace.
func (q *Queue[M]) Ready(ctx context.Context) error {
	q.mu.Lock()
	if len(q.waiting) == 0 {
		q.mu.Unlock()
		return nil
	}
	if q.taken == nil {
		q.taken = make(chan struct{})
	}
	taken := q.taken
	q.mu.Unlock()
	select {
	case <-taken:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Run sends the messages in order, until ctx ends or send fails. The stream's reader learns why.
func (q *Queue[M]) Run(ctx context.Context, send func([]M) error) {
	for {
		select {
		case <-q.wake:
		case <-ctx.Done():
			return
		}
		// A goroutine that is woken runs next, so without this every message would leave alone.
		runtime.Gosched()
		for messages := q.take(); len(messages) > 0; {
			count := fitting(messages)
			if send(messages[:count]) != nil {
				return
			}
			messages = messages[count:]
		}
	}
}

func (q *Queue[M]) take() []M {
	q.mu.Lock()
	defer q.mu.Unlock()
	messages := q.waiting
	if q.taken != nil {
		close(q.taken)
	}
	q.waiting, q.taken = nil, nil
	return messages
}

// fitting counts the leading messages that make one batch.
func fitting[M proto.Message](messages []M) int {
	bytes := 0
	for i, message := range messages {
		bytes += proto.Size(message) + framingBytes
		if i == maxMessages || (i > 0 && bytes > MaxBytes) {
			return i
		}
	}
	return len(messages)
}
