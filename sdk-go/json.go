package tenon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"strings"

	pb "tenon/sdk/gen/tenon/v1"
	"tenon/sdk/internal/payload"
)

// A JSON string, to be passed over, or a number.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// A number short enough to be worked out exactly in no time.
var modestNumber = regexp.MustCompile(`^-?[\d.]{1,64}(?:[eE][+-]?\d{1,2})?$`)

// A document is a tool's input or output as it travelled: as text, or else as a payload.
type document struct {
	text    string
	payload *pb.Payload
}

func (d document) json() string {
	if d.payload == nil {
		return d.text
	}
	return payload.Inline(d.payload)
}

func (d document) decode(target any, read func(text string, target any) error) error {
	if d.payload == nil {
		return read(d.text, target)
	}
	return payload.Decode(d.payload, target, read)
}

// decode reads an object, of which the protocol writes an empty one as no text at all.
// A number that lands in an interface is a [json.Number], and so stays exact.
func decode(text string, target any) error { return decodeWith(decodeExactly, text, target) }

// decodeTyped is a quicker decode, for a target that has no interface for a number to land in.
func decodeTyped(text string, target any) error {
	return decodeWith(func(text string, target any) error { return json.Unmarshal([]byte(text), target) }, text, target)
}

func decodeWith(read func(text string, target any) error, text string, target any) error {
	if raw, ok := target.(*json.RawMessage); ok {
		*raw = rawObject(text)
		return nil
	}
	err := read(cmp.Or(text, "{}"), target)
	// JSON Schema counts 2.0 and 1e3 as integers, and encoding/json does not.
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasPrefix(mismatch.Value, "number") {
		return read(stringOrNumber.ReplaceAllStringFunc(text, plainInteger), target)
	}
	return err
}

func decodeExactly(text string, target any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

func plainInteger(token string) string {
	if modestNumber.MatchString(token) {
		if number, ok := new(big.Rat).SetString(token); ok && number.IsInt() {
			return number.Num().String()
		}
	}
	return token
}

func rawObject(text string) json.RawMessage {
	return json.RawMessage(cmp.Or(text, "{}"))
}

// encode writes a [json.RawMessage] as it is, and leaves the broker to judge it.
func encode(value any) (string, error) {
	if raw, ok := value.(json.RawMessage); ok && raw != nil {
		return string(bytes.TrimSpace(raw)), nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// encodeArgument gives no text for nil, which the protocol reads as an empty object or as no change.
func encodeArgument(what string, value any) (string, error) {
	text, err := encode(value)
	if err != nil {
		return "", notJSON(InvalidArgument, what+" cannot be written as JSON", value, err)
	}
	if text == "null" {
		return "", nil
	}
	return text, nil
}

// encodeResult makes an object of any value, as every result is one on the wire.
func encodeResult(value any, alwaysWrap bool) (string, error) {
	text, err := encode(value)
	if err != nil {
		return "", notJSON(Internal, "The result is not JSON", value, err)
	}
	if alwaysWrap || !strings.HasPrefix(text, "{") {
		return `{"result":` + text + `}`, nil
	}
	return text, nil
}

// optional is absent for a zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
