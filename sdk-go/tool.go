package tenon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/payload"
)

// A Tool is something that a plugin can be asked to do. Its id is "<namespace>.<name>".
type Tool struct {
	Name string
	// Run is made by [Func].
	Run Handler

	// Namespace is the plugin's name by default.
	Namespace string
	// Title is for people to read, such as "Text Summarizer".
	Title       string
	Description string
	// Category is the namespace by default.
	Category string
	// InputSchema and OutputSchema are JSON Schema as text, in place of what Run's types give.
	InputSchema, OutputSchema string
	ReadOnly                  bool
	// Idempotent says that running it twice does no more than running it once.
	Idempotent bool
	// Destructive says that it may delete or overwrite what cannot be brought back.
	Destructive bool
	Timeout     time.Duration
	// MinTrust is the trust, from 0 to 1, that a caller needs.
	MinTrust float64
	// ReadsWorkflowState asks for [Call.WorkflowState], which can be large.
	ReadsWorkflowState bool
	// Examples are inputs that the tool accepts, such as values of Run's input type. Each is written
	// as JSON, and `tenon plugin verify` calls the tool with it.
	Examples []any
}

// A Handler is a tool's function, with the types that it takes and gives.
type Handler struct {
	input, output reflect.Type
	run           func(ctx context.Context, call *Call) (any, error)
}

// Func makes a [Handler], whose schemas follow from In and Out as encoding/json reads and writes them.
// A field is required unless it is tagged omitempty or omitzero, and a jsonschema tag describes it.
// [json.RawMessage] and any have no schema. A result that is not an object becomes {"result": …}.
func Func[In, Out any](run func(context.Context, *Call, In) (Out, error)) Handler {
	outputIsMap := reflect.TypeFor[Out]().Kind() == reflect.Map
	read := decode
	if !payload.HasInterface(reflect.TypeFor[In]()) {
		read = decodeTyped
	}
	return Handler{
		input:  reflect.TypeFor[In](),
		output: reflect.TypeFor[Out](),
		run: func(ctx context.Context, call *Call) (any, error) {
			var input In
			if err := call.input.decode(&input, read); err != nil {
				return nil, invalidInput(err)
			}
			output, err := run(ctx, call, input)
			if raw, ok := any(output).(json.RawMessage); ok {
				return raw, err
			}
			if outputIsMap && reflect.ValueOf(output).IsNil() {
				return struct{}{}, err
			}
			// Through a pointer, encoding/json finds the methods that the schema was derived from.
			return &output, err
		},
	}
}

// invalidInput explains an input that passed the schema and still does not fit its Go type.
func invalidInput(cause error) *Error {
	violation := Violation{Message: cause.Error()}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](cause); ok && mismatch.Field != "" {
		violation.Path = "/" + strings.NewReplacer("~", "~0", "/", "~1", ".", "/").Replace(mismatch.Field)
		violation.Message = fmt.Sprintf("%s does not fit the type %s", mismatch.Value, mismatch.Type)
	}
	err := Errorf(InvalidArgument, "Invalid input: %s", strings.TrimSpace(violation.Path+" "+violation.Message))
	err.Violations = []Violation{violation}
	return err
}

type preparedTool struct {
	definition *pb.ToolDefinition
	handler    Handler
	// All results of such a tool are wrapped, so that they have one shape.
	wrapsResult bool
}

func (t Tool) prepare() (tool *preparedTool, err error) {
	if t.Run.run == nil {
		return nil, errors.New("it has no Run; make one with tenon.Func")
	}
	if t.InputSchema == "" {
		if t.InputSchema, err = deriveSchema(t.Run.input, false); err != nil {
			return nil, fmt.Errorf("its input: %w", err)
		}
	}
	if t.OutputSchema == "" {
		if t.OutputSchema, err = deriveSchema(t.Run.output, true); err != nil {
			return nil, fmt.Errorf("its output: %w", err)
		}
	}
	// A schema that cannot be read goes as it is, for the broker to report in the status.
	outputSchema, wrapped, _ := objectSchema(t.OutputSchema)
	definition := &pb.ToolDefinition{
		Name:               t.Name,
		Namespace:          t.Namespace,
		Title:              t.Title,
		Description:        t.Description,
		Category:           t.Category,
		InputSchemaJson:    t.InputSchema,
		OutputSchemaJson:   outputSchema,
		ReadOnly:           t.ReadOnly,
		Idempotent:         t.Idempotent,
		Destructive:        t.Destructive,
		MinTrust:           optional(t.MinTrust),
		ReadsWorkflowState: t.ReadsWorkflowState,
	}
	for i, example := range t.Examples {
		text, err := encode(example)
		if err != nil {
			return nil, fmt.Errorf("its example %d: %w", i+1, err)
		}
		definition.ExamplesJson = append(definition.ExamplesJson, text)
	}
	if t.Timeout != 0 {
		definition.TimeoutMs = new(milliseconds(t.Timeout))
	}
	// Text that is not UTF-8 fails here, not later with the whole registration.
	_, err = proto.Marshal(definition)
	return &preparedTool{definition, t.Run, wrapped}, err
}

func toolID(namespace, name, pluginName string) string {
	return cmp.Or(namespace, pluginName) + "." + name
}

// milliseconds rounds up, into the range that the protocol's timeouts have.
func milliseconds(d time.Duration) uint32 {
	return uint32(min(max(math.Ceil(float64(d)/float64(time.Millisecond)), 1), math.MaxUint32))
}
