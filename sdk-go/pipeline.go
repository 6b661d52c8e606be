package tenon

import (
	"context"
	"io"
	"math"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/batch"
)

// A caller that falls further behind than this misses the oldest reports.
const progressBacklog = 256

// A pipeline is one stream of tool calls. Nothing on it is ever replayed.
type pipeline struct {
	// A call with no request stands for the cancellation of that id.
	queue *batch.Queue[*pb.PipelineCall]
	close context.CancelFunc

	mu     sync.Mutex
	open   map[uint32]*openCall
	lastID uint32
	ended  bool
}

type openCall struct {
	id       uint32
	pipeline *pipeline
	progress chan *pb.Progress
	// Guarded by the pipeline's lock.
	sent bool

	// Closed once the two fields below are set.
	done   chan struct{}
	output document
	err    error
}

// call waits for the answer, and runs onProgress in the caller's goroutine, where it holds up no other call.
func (c *connection) call(ctx context.Context, request *pb.CallToolRequest, onProgress func(*pb.Progress)) (document, error) {
	call := &openCall{done: make(chan struct{})}
	if onProgress != nil {
		call.progress = make(chan *pb.Progress, progressBacklog)
	}
	if proto.Size(request) > batch.MaxBytes {
		// A message past the broker's limit ends its stream, so a large one gets a stream to itself.
		defer c.openPipeline(call, request).close()
	} else {
		c.mu.Lock()
		if c.pipeline == nil || !c.pipeline.add(call, request) {
			c.pipeline = c.openPipeline(call, request)
		}
		c.mu.Unlock()
	}
	// This does nothing after an answer, and also covers a panic in onProgress.
	defer call.abandon()
	for {
		select {
		case report := <-call.progress:
			onProgress(report)
		case <-call.done:
			for len(call.progress) > 0 {
				onProgress(<-call.progress)
			}
			return call.output, call.err
		case <-ctx.Done():
			return document{}, contextError(ctx, call.abandon())
		}
	}
}

func contextError(ctx context.Context, mayHaveRun bool) *Error {
	err := Errorf(asError(ctx.Err()).Code, "%w", context.Cause(ctx))
	err.MayHaveRun = mayHaveRun
	return err
}

// abandon cancels the call if it is still open, and says whether it had left this process.
func (call *openCall) abandon() (sent bool) {
	p := call.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[call.id] != nil && call.sent {
		p.queue.Push(&pb.PipelineCall{Id: call.id})
	}
	delete(p.open, call.id)
	return call.sent
}

func (c *connection) openPipeline(first *openCall, request *pb.CallToolRequest) *pipeline {
	ctx, cancel := context.WithCancel(context.Background())
	p := &pipeline{queue: batch.NewQueue[*pb.PipelineCall](), close: cancel, open: map[uint32]*openCall{}}
	p.add(first, request)
	go func() {
		defer cancel()
		p.fail(p.run(ctx, c))
	}()
	return p
}

// add refuses the call once the stream has ended or is out of ids.
func (p *pipeline) add(call *openCall, request *pb.CallToolRequest) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended || p.lastID == math.MaxUint32 {
		return false
	}
	p.lastID++
	call.id, call.pipeline = p.lastID, p
	p.open[call.id] = call
	p.queue.Push(&pb.PipelineCall{Id: call.id, Request: request})
	return true
}

// run returns when the stream ends, and says whether the broker ever answered on it.
func (p *pipeline) run(ctx context.Context, conn *connection) (answered bool, err error) {
	stream, err := pb.NewToolServiceClient(channel{conn: conn}).Pipeline(ctx)
	if err != nil {
		return false, err
	}
	go p.queue.Run(ctx, func(calls []*pb.PipelineCall) error { return stream.Send(p.pack(calls)) })
	for ; ; answered = true {
		response, err := stream.Recv()
		if err != nil {
			return answered, err
		}
		p.deliver(response.Events)
	}
}

// pack leaves out the calls that were given up while they waited.
func (p *pipeline) pack(calls []*pb.PipelineCall) *pb.PipelineRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	request := &pb.PipelineRequest{MaxReceiveBytes: new(uint32(maxReceiveBytes))}
	for _, each := range calls {
		if each.Request == nil {
			request.Cancel = append(request.Cancel, each.Id)
		} else if call := p.open[each.Id]; call != nil {
			call.sent = true
			request.Calls = append(request.Calls, each)
		}
	}
	return request
}

func (p *pipeline) deliver(events []*pb.CallEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range events {
		call := p.open[event.Id]
		if call == nil {
			continue
		}
		switch body := event.Body.(type) {
		case *pb.CallEvent_OutputJson:
			p.finish(call, document{text: body.OutputJson}, nil)
		case *pb.CallEvent_Output:
			p.finish(call, document{payload: body.Output}, nil)
		case *pb.CallEvent_Failure:
			p.finish(call, document{}, fromFailure(body.Failure))
		case *pb.CallEvent_Progress:
			call.report(body.Progress)
		}
	}
}

// report never blocks, since the stream's reader is the channel's only sender.
func (call *openCall) report(progress *pb.Progress) {
	for call.progress != nil {
		select {
		case call.progress <- progress:
			return
		default:
		}
		// Make room, unless the caller just has.
		select {
		case <-call.progress:
		default:
		}
	}
}

// finish needs the lock.
func (p *pipeline) finish(call *openCall, output document, err error) {
	delete(p.open, call.id)
	call.output, call.err = output, err
	close(call.done)
}

func (p *pipeline) fail(answered bool, cause error) {
	loss := asError(cause)
	tooLarge := loss.Code == ResourceExhausted && strings.Contains(loss.Message, "larger than max")
	if cause == io.EOF {
		loss = Errorf(Unavailable, "The broker ended the stream")
	} else if tooLarge {
		loss = Errorf(ResourceExhausted, "The input is past the broker's limits.max_payload_bytes: %w", cause)
		loss.Reason = ReasonPayloadTooLarge
	}
	turnedAway := !answered && (tooLarge || loss.Code == Unauthenticated || loss.Code == PermissionDenied)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	for _, call := range p.open {
		err := *loss
		err.MayHaveRun = call.sent && !turnedAway
		p.finish(call, document{}, &err)
	}
}
