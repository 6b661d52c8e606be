package tenon

import (
	"context"
	"io"
	"iter"
	"log/slog"
	"math"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
)

// The broker has its own limit on payloads, so this end needs none.
const maxReceiveBytes = math.MaxInt32

const (
	localStreamWindowBytes = 4 << 20
	localConnWindowBytes   = 16 << 20
)

// Services is what clients and plugins both ask of the broker. [Client], [Host] and [Call] all embed it.
//
// It works on the stack of the call being handled, else the active one. With neither, a write gives
// an empty id and a read gives nothing.
type Services struct {
	channel channel
	stackID *string
	// A client has none, and uses the default.
	log *slog.Logger
}

// OnStack gives the same services for the named stack. An empty id is the default stack again.
func (s Services) OnStack(id string) Services {
	s.stackID = optional(id)
	return s
}

// Conn is for the generated clients of tenon/sdk/gen/tenon/v1, such as that of AdminService.
// It adds the token and the call to each request, and its errors are of type [*Error].
func (s Services) Conn() grpc.ClientConnInterface { return s.channel }

// A connection is shared by a client's services, or by all of a plugin's calls.
type connection struct {
	grpc    *grpc.ClientConn
	headers metadata.MD

	mu       sync.Mutex
	pipeline *pipeline
}

func dial(options ConnectOptions) (*connection, error) {
	target, transport, err := targetOf(options.Address, options.TLS)
	if err != nil {
		return nil, err
	}
	// The broker is near, and one that has restarted should be found at once.
	retry := backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}
	dialOptions := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReceiveBytes)),
		grpc.WithDisableRetry(),
	}
	if strings.HasPrefix(target, "unix:") {
		// Fixed windows spare both ends the pings with which gRPC measures a link, one for nearly every message.
		dialOptions = append(dialOptions,
			grpc.WithStaticStreamWindowSize(localStreamWindowBytes), grpc.WithStaticConnWindowSize(localConnWindowBytes))
	} else {
		// A broker whose machine is gone closes no connection, so only an unanswered ping ends a wait for it.
		pings := keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 20 * time.Second}
		dialOptions = append(dialOptions, grpc.WithKeepaliveParams(pings))
	}
	conn, err := grpc.NewClient(target, dialOptions...)
	if err != nil {
		return nil, Errorf(InvalidArgument, "Cannot use the address %q: %w", options.Address, err)
	}
	headers := metadata.MD{}
	if options.Token != "" {
		headers.Set("authorization", "Bearer "+options.Token)
	}
	if options.As != "" {
		headers.Set("tenon-as", options.As)
	}
	return &connection{grpc: conn, headers: headers}, nil
}

// A channel is a connection as one call uses it. Every service's generated client sits on one.
type channel struct {
	conn   *connection
	callID string
}

func (c channel) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if err := c.conn.grpc.Invoke(c.withHeaders(ctx), method, request, response, options...); err != nil {
		return fromStatus(err)
	}
	return nil
}

func (c channel) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	opened, err := c.conn.grpc.NewStream(c.withHeaders(ctx), desc, method, options...)
	if err != nil {
		return nil, fromStatus(err)
	}
	return stream{opened}, nil
}

// withHeaders replaces the context's own metadata, which was meant for some other server.
func (c channel) withHeaders(ctx context.Context) context.Context {
	ctx = metadata.NewOutgoingContext(ctx, c.conn.headers)
	if c.callID == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "tenon-call", c.callID)
}

type stream struct{ grpc.ClientStream }

func (s stream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if err == nil || err == io.EOF {
		return err
	}
	return fromStatus(err)
}

// paged fetches each page as the loop reaches it. An error is the last item.
func paged[Wire, T any](convert func(Wire) T, fetch func(token string) ([]Wire, string, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for token := ""; ; {
			items, next, err := fetch(token)
			if err != nil {
				var zero T
				yield(zero, err)
				return
			}
			for _, item := range items {
				if !yield(convert(item), nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// converting is applied to what an RPC returns, and converts its answer unless it failed.
func converting[From, To any](convert func(From) To) func(From, error) (To, error) {
	return func(answer From, err error) (converted To, _ error) {
		if err != nil {
			return converted, err
		}
		return convert(answer), nil
	}
}

func first[T any](items []T, err error) (*T, error) {
	if len(items) == 0 {
		return nil, err
	}
	return &items[0], err
}
