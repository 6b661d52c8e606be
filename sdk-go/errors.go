package tenon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "tenon/sdk/gen/tenon/v1"
)

// A Code is a gRPC status code.
type Code = codes.Code

// The codes that an [Error] can have.
const (
	Canceled           = codes.Canceled
	Unknown            = codes.Unknown
	InvalidArgument    = codes.InvalidArgument
	DeadlineExceeded   = codes.DeadlineExceeded
	NotFound           = codes.NotFound
	AlreadyExists      = codes.AlreadyExists
	PermissionDenied   = codes.PermissionDenied
	ResourceExhausted  = codes.ResourceExhausted
	FailedPrecondition = codes.FailedPrecondition
	Aborted            = codes.Aborted
	OutOfRange         = codes.OutOfRange
	Unimplemented      = codes.Unimplemented
	Internal           = codes.Internal
	Unavailable        = codes.Unavailable
	DataLoss           = codes.DataLoss
	Unauthenticated    = codes.Unauthenticated
)

const (
	maxViolations   = 20
	maxTextBytes    = 16 << 10
	maxDetailsBytes = 512 << 10
)

// An Error is any failure in Tenon. A handler returns one, wrapped or not, to choose its caller's code.
type Error struct {
	Code       Code        `json:"code"`
	Message    string      `json:"message"`
	Violations []Violation `json:"violations,omitempty"`
	// Details is anything more that a caller can act on.
	Details json.RawMessage `json:"details,omitempty"`
	// Reason is a stable name for the cause, such as [ReasonToolNotFound]. The broker sets it.
	Reason string `json:"reason"`
	// MayHaveRun is false when no plugin saw the call, so that a retry is safe.
	MayHaveRun bool `json:"may_have_run"`

	cause error
}

// A Violation is one fault in an input or output.
type Violation struct {
	// Path is a JSON Pointer.
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Errorf makes an [Error]. It formats as [fmt.Errorf] does, %w included.
func Errorf(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Is matches the context package's errors by code, whichever end gave up first.
func (e *Error) Is(target error) bool {
	return (e.Code == Canceled && target == context.Canceled) ||
		(e.Code == DeadlineExceeded && target == context.DeadlineExceeded)
}

// asError converts any error, and keeps the words that were wrapped around an [Error].
func asError(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok && inner != nil {
		outer := *inner
		outer.Message = err.Error()
		return &outer
	}
	return Errorf(status.FromContextError(err).Code(), "%w", err)
}

func fromStatus(err error) *Error {
	ended := status.Convert(err)
	for _, detail := range ended.Details() {
		if failure, ok := detail.(*pb.Failure); ok {
			return fromFailure(failure)
		}
	}
	// grpc-go tells these apart from a lost connection only in words.
	message := ended.Message()
	if strings.HasPrefix(message, "grpc: error while marshaling") {
		return &Error{Code: InvalidArgument, Message: message, cause: err}
	}
	connected := !strings.Contains(message, "Error while dialing")
	return &Error{Code: ended.Code(), Message: message, MayHaveRun: connected, cause: err}
}

func fromFailure(failure *pb.Failure) *Error {
	err := &Error{
		Code:       knownCode(Code(failure.Code)),
		Message:    failure.Message,
		Reason:     failure.Reason,
		MayHaveRun: failure.MayHaveRun,
	}
	if failure.DetailsJson != "" {
		err.Details = json.RawMessage(failure.DetailsJson)
	}
	for _, each := range failure.Violations {
		err.Violations = append(err.Violations, Violation{each.Path, each.Message})
	}
	return err
}

// toFailure is bounded and valid whatever the error, since a message that cannot be sent ends the stream.
func toFailure(cause error) *pb.Failure {
	err := asError(cause)
	failure := &pb.Failure{Code: uint32(knownCode(err.Code)), Message: sendable(err.Message)}
	if len(err.Details) <= maxDetailsBytes && utf8.Valid(err.Details) {
		failure.DetailsJson = string(err.Details)
	}
	for _, each := range err.Violations[:min(len(err.Violations), maxViolations)] {
		violation := &pb.Violation{Path: sendable(each.Path), Message: sendable(each.Message)}
		failure.Violations = append(failure.Violations, violation)
	}
	return failure
}

func knownCode(code Code) Code {
	if code < Canceled || code > Unauthenticated {
		return Unknown
	}
	return code
}

// sendable makes text for people short, and the valid UTF-8 that protobuf insists on.
func sendable(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "\uFFFD")
}
