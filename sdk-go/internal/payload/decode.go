package payload

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"strconv"

	pb "tenon/sdk/gen/tenon/v1"
)

// Inline gives the text with base64 in the place of each binary value.
func Inline(from *pb.Payload) string {
	return fill(from, func(index int) []byte { return from.BinaryValues[index].Data })
}

// Decode has read put the JSON into target. A binary value becomes a copy of its bytes where the target's type
// has a []byte, and is read as base64 anywhere else.
func Decode(from *pb.Payload, target any, read func(text string, target any) error) error {
	secret, root := newSecret(), reflect.ValueOf(target)
	var direct []int
	err := read(fill(from, func(index int) []byte {
		value := from.BinaryValues[index]
		if len(value.Data) == 0 || !leadsToBytes(root.Type(), keysOf(value.Path)) {
			return value.Data
		}
		direct = append(direct, index)
		return secret.placeholder(index)
	}), target)
	// A target that does not fit is still filled in part, and must keep no placeholder.
	for _, index := range direct {
		value := from.BinaryValues[index]
		put(root, keysOf(value.Path), secret.placeholder(index), value.Data)
	}
	return err
}

// fill writes the base64 of what bytesFor gives in the place of each binary value.
func fill(from *pb.Payload, bytesFor func(index int) []byte) string {
	indexes := make(map[string]int, len(from.BinaryValues))
	for i, value := range from.BinaryValues {
		indexes[pathOf(keysOf(value.Path))] = i
	}
	return replaceStrings(from.Json, func(path []byte, _ string) (string, bool) {
		index, ok := indexes[string(path)]
		if !ok {
			return "", false
		}
		return base64.StdEncoding.EncodeToString(bytesFor(index)), true
	})
}

// leadsToBytes is true only if encoding/json is sure to read the string at keys into a []byte by itself.
func leadsToBytes(t reflect.Type, keys []string) bool {
	for range maxDepth {
		s := shapeOf(t)
		switch kind := t.Kind(); {
		case !s.isReadable || !s.hasBytes:
			return false
		case kind == reflect.Pointer:
			t = t.Elem()
		case len(keys) == 0:
			return isBytes(t)
		case kind == reflect.Struct:
			found := s.fieldFor(keys[0])
			if found == nil {
				return false
			}
			t, keys = found.of, keys[1:]
		default:
			t, keys = t.Elem(), keys[1:]
		}
	}
	return false
}

// put follows keys that lead to bytes. The placeholder may be gone, if a later key was read into the same field.
func put(value reflect.Value, keys []string, placeholder, data []byte) {
	switch kind := value.Kind(); {
	case kind == reflect.Invalid:
	case kind == reflect.Pointer:
		put(value.Elem(), keys, placeholder, data)
	case len(keys) == 0:
		if bytes.Equal(value.Bytes(), placeholder) {
			value.SetBytes(bytes.Clone(data))
		}
	case kind == reflect.Struct:
		if part, err := value.FieldByIndexErr(shapeOf(value.Type()).fieldFor(keys[0]).index); err == nil {
			put(part, keys[1:], placeholder, data)
		}
	case kind == reflect.Map:
		key := reflect.ValueOf(keys[0]).Convert(value.Type().Key())
		if part := value.MapIndex(key); part.IsValid() {
			// What a map holds cannot be changed in place.
			settable := reflect.New(part.Type()).Elem()
			settable.Set(part)
			put(settable, keys[1:], placeholder, data)
			value.SetMapIndex(key, settable)
		}
	default:
		if index, err := strconv.Atoi(keys[0]); err == nil && index >= 0 && index < value.Len() {
			put(value.Index(index), keys[1:], placeholder, data)
		}
	}
}
