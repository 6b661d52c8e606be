package tenon

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/batch"
)

const (
	outputChunkBytes = 64 << 10
	// So many reports of progress go as they are. After them, only the latest of each interval does.
	progressBurst    = 32
	progressInterval = 10 * time.Millisecond
)

type sendQueue = batch.Queue[*pb.PluginMessage]

// A request is one from the broker, until it is answered.
type request struct {
	id        uint32
	subject   string
	sendQueue *sendQueue
	ctx       context.Context
	cancel    context.CancelCauseFunc
	message   *pb.BrokerMessage
	launch    *launch
	plugin    *activePlugin
	// Whether the session's handlers count this one.
	isAwaited bool

	mu       sync.Mutex
	answered bool
	reports  int
	held     *pb.Progress
}

// answer ends the request. A second answer is dropped.
func (r *request) answer(message *pb.PluginMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sendHeld()
	if r.answered {
		return
	}
	r.answered, message.Id = true, r.id
	r.sendQueue.Add(message)
	// Asked after the answer is in the queue, so that the launch's flush cannot miss it.
	if !r.launch.isGathering.Load() {
		r.sendQueue.Flush()
	}
}

func (r *request) progress(report *pb.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answered || r.ctx.Err() != nil {
		return
	}
	scheduled := r.held != nil
	r.held = report
	if r.reports < progressBurst {
		r.reports++
		r.sendHeld()
	} else if !scheduled {
		time.AfterFunc(progressInterval, r.sendHeldWhenReady)
	}
}

func (r *request) sendHeldWhenReady() {
	if r.sendQueue.Ready(r.ctx) == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sendHeld()
	}
}

// sendHeld needs the lock.
func (r *request) sendHeld() {
	if r.held != nil {
		r.send(&pb.PluginMessage{Body: &pb.PluginMessage_Progress{Progress: r.held}})
		r.held = nil
	}
}

// send needs the lock.
func (r *request) send(message *pb.PluginMessage) {
	if !r.answered {
		message.Id = r.id
		r.sendQueue.Push(message)
	}
}

// A commandWriter is the standard output or standard error of a command.
type commandWriter struct {
	request  *request
	isStderr bool
}

func (w commandWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, outputChunkBytes) {
		if err := context.Cause(w.request.ctx); err != nil {
			return written, err
		}
		output := &pb.CommandOutput{Stdout: bytes.Clone(chunk)}
		if w.isStderr {
			output.Stdout, output.Stderr = nil, output.Stdout
		}
		w.request.mu.Lock()
		w.request.send(&pb.PluginMessage{Body: &pb.PluginMessage_CommandOutput{CommandOutput: output}})
		w.request.mu.Unlock()
		written += len(chunk)
		if err := w.request.sendQueue.Ready(w.request.ctx); err != nil {
			return written, err
		}
	}
	return written, nil
}
