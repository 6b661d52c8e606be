package tenon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// How deep the search for a fault goes. Each level writes its part again.
const maxFaultDepth = 64

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// notJSON explains why value could not be written, with the path that encoding/json leaves out.
func notJSON(code Code, summary string, value any, cause error) *Error {
	path := faultPath(reflect.ValueOf(value))
	if path != "" {
		summary += ": " + path
	}
	err := Errorf(code, "%s: %w", summary, cause)
	err.Violations = []Violation{{Path: path, Message: cause.Error()}}
	return err
}

// faultPath follows the parts that cannot be written, down to the last one or once around a cycle.
func faultPath(value reflect.Value) (path string) {
	type reference struct {
		address uintptr
		of      reflect.Type
	}
	seen := map[reference]bool{}
	for range maxFaultDepth {
		if kind := value.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			at := reference{value.Pointer(), value.Type()}
			if seen[at] {
				break
			}
			seen[at] = true
		}
		var next reflect.Value
		for step, part := range jsonParts(value) {
			if !canWrite(part) {
				path, next = path+step, part
				break
			}
		}
		if value = next; !value.IsValid() {
			break
		}
	}
	return path
}

func canWrite(value reflect.Value) bool {
	if value.CanAddr() {
		value = value.Addr()
	}
	if !value.CanInterface() {
		// An embedded struct of an unexported type is judged by its fields.
		for _, part := range jsonParts(reflect.Indirect(value)) {
			if !canWrite(part) {
				return false
			}
		}
		return true
	}
	_, err := json.Marshal(value.Interface())
	return err == nil
}

// jsonParts gives what encoding/json would write of value, each with its step of a JSON Pointer.
func jsonParts(value reflect.Value) iter.Seq2[string, reflect.Value] {
	step := func(key any) string { return "/" + pointerEscapes.Replace(fmt.Sprint(key)) }
	return func(yield func(string, reflect.Value) bool) {
		if !value.IsValid() || value.Type().Implements(reflect.TypeFor[json.Marshaler]()) {
			return
		}
		switch value.Kind() {
		case reflect.Pointer, reflect.Interface:
			if !value.IsNil() {
				yield("", value.Elem())
			}
		case reflect.Map, reflect.Slice, reflect.Array:
			for key, part := range value.Seq2() {
				if !yield(step(key), part) {
					return
				}
			}
		case reflect.Struct:
			for field, part := range value.Fields() {
				tag := field.Tag.Get("json")
				name, options, _ := strings.Cut(tag, ",")
				isOmitted := tag == "-" || (strings.Contains(options, "omitzero") && part.IsZero())
				if isOmitted || !(field.IsExported() || field.Anonymous) {
					continue
				}
				at := step(cmp.Or(name, field.Name))
				if field.Anonymous && name == "" {
					at = ""
				}
				if !yield(at, part) {
					return
				}
			}
		}
	}
}
