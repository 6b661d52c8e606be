package payload

import (
	"bytes"
	"reflect"
	"strings"

	pb "tenon/sdk/gen/tenon/v1"
)

const (
	// The protocol's limit for one Payload.
	maxValues = 10_000
	// Paths repeat their keys, so without a bound they could outgrow a message that base64 fits in.
	maxPathBytes = 512 << 10
	// A value that is deeper may be circular, which is for encoding/json to report.
	maxDepth = 200
)

// Encode has write make the JSON object of value, and takes copies of the bytes out of it. It gives nil where
// plain JSON must do: for a value with no bytes, and for one whose fault the plain way will report.
func Encode(value any, write func(any) (string, error)) *pb.Payload {
	if isPlain(value, 0) {
		return nil
	}
	var e extraction
	standIn := e.replace(reflect.ValueOf(value), 0)
	if !standIn.IsValid() || e.isTooDeep {
		return nil
	}
	text, err := write(standIn.Interface())
	if err != nil || !strings.HasPrefix(text, "{") {
		return nil
	}
	result, pathBytes := &pb.Payload{}, 0
	result.Json = replaceStrings(text, func(path []byte, content string) (string, bool) {
		index, ok := e.secret.indexOf(content)
		if !ok {
			return "", false
		}
		if pathBytes += len(path); pathBytes <= maxPathBytes {
			// The owner may change the bytes while the message waits to be sent.
			taken := &pb.BinaryValue{Path: string(path), Data: bytes.Clone(e.taken[index])}
			result.BinaryValues = append(result.BinaryValues, taken)
		}
		return "", true
	})
	if len(result.BinaryValues) == 0 || pathBytes > maxPathBytes {
		return nil
	}
	return result
}

// isPlain spares the commonest untyped values the cost of reflection.
func isPlain(value any, depth int) bool {
	if depth > maxDepth {
		return false
	}
	switch value := value.(type) {
	case nil, string, bool, int, float64:
	case []any:
		for _, item := range value {
			if !isPlain(item, depth+1) {
				return false
			}
		}
	case map[string]any:
		for _, item := range value {
			if !isPlain(item, depth+1) {
				return false
			}
		}
	default:
		s := shapeOf(reflect.TypeOf(value))
		return !s.hasBytes && !s.hasInterface
	}
	return true
}

type extraction struct {
	secret    secret
	taken     [][]byte
	isTooDeep bool
}

// replace gives a copy of value with placeholders, or the zero Value if it needs none. The copy shares
// every part that holds no bytes.
func (e *extraction) replace(value reflect.Value, depth int) (copied reflect.Value) {
	t := value.Type()
	s := shapeOf(t)
	if !s.isWritable || !(s.hasBytes || s.hasInterface) || len(e.taken) == maxValues {
		return copied
	}
	if e.isTooDeep = e.isTooDeep || depth > maxDepth; e.isTooDeep {
		return copied
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		e.replaceFields(value, depth, func() reflect.Value {
			if !copied.IsValid() {
				copied = shallowCopy(value)
			}
			return copied
		})
	case kind == reflect.Array:
		return e.replaceItems(value, depth)
	case value.IsNil():
	case isBytes(t):
		return e.take(value)
	case kind == reflect.Slice:
		return e.replaceItems(value, depth)
	case kind == reflect.Map:
		return e.replaceEntries(value, depth)
	case kind == reflect.Interface:
		return e.replace(value.Elem(), depth+1)
	case kind == reflect.Pointer:
		if inner := e.replace(value.Elem(), depth+1); inner.IsValid() {
			copied = reflect.New(t.Elem())
			copied.Elem().Set(inner)
			return copied.Convert(t)
		}
	}
	return copied
}

func (e *extraction) take(value reflect.Value) reflect.Value {
	if e.secret == nil {
		e.secret = newSecret()
	}
	placeholder := reflect.New(value.Type()).Elem()
	placeholder.SetBytes(e.secret.placeholder(len(e.taken)))
	e.taken = append(e.taken, value.Bytes())
	return placeholder
}

// replaceFields asks for the struct's copy only when it has something to put there.
func (e *extraction) replaceFields(value reflect.Value, depth int, copied func() reflect.Value) {
	for _, each := range shapeOf(value.Type()).fields {
		at := each.index[0]
		part := value.Field(at)
		switch {
		case !part.CanInterface():
			// An embedded struct of an unexported type cannot be set as a whole, but its fields can.
			if part.Kind() == reflect.Struct && shapeOf(each.of).isWritable {
				e.replaceFields(part, depth+1, func() reflect.Value { return copied().Field(at) })
			}
		case each.omitsEmpty && isBytes(each.of) && part.Len() == 0:
			// A placeholder is not empty, and would be written.
		default:
			if replaced := e.replace(part, depth+1); replaced.IsValid() {
				copied().Field(at).Set(replaced)
			}
		}
	}
}

func (e *extraction) replaceItems(value reflect.Value, depth int) (copied reflect.Value) {
	for i := range value.Len() {
		if replaced := e.replace(value.Index(i), depth+1); replaced.IsValid() {
			if !copied.IsValid() {
				copied = shallowCopy(value)
			}
			copied.Index(i).Set(replaced)
		}
	}
	return copied
}

func (e *extraction) replaceEntries(value reflect.Value, depth int) (copied reflect.Value) {
	for key, part := range value.Seq2() {
		// A key that holds a NaN can be added to a map, but never replaced.
		if !key.Equal(key) {
			continue
		}
		if replaced := e.replace(part, depth+1); replaced.IsValid() {
			if !copied.IsValid() {
				copied = shallowCopy(value)
			}
			copied.SetMapIndex(key, replaced)
		}
	}
	return copied
}

func shallowCopy(value reflect.Value) (copied reflect.Value) {
	switch value.Kind() {
	case reflect.Slice:
		copied = reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		reflect.Copy(copied, value)
	case reflect.Map:
		copied = reflect.MakeMapWithSize(value.Type(), value.Len())
		for key, part := range value.Seq2() {
			copied.SetMapIndex(key, part)
		}
	default:
		copied = reflect.New(value.Type()).Elem()
		copied.Set(value)
	}
	return copied
}
