package payload

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	marshalers = []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[encoding.TextMarshaler]()}
	// The omitzero option asks IsZero, which must see the real bytes too.
	writingMethods = append(marshalers, reflect.TypeFor[interface{ IsZero() bool }]())
	readingMethods = []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()}
)

// A shape is what this package needs to know of a type. It is worked out once.
type shape struct {
	// Whether there is one at any depth.
	hasBytes, hasInterface bool
	// Whether the type can be written through a copy with placeholders, and read with placeholders.
	isWritable, isReadable bool
	// A struct's own fields that JSON may write.
	fields []field
	// A struct's fields with those of its embedded structs. It is empty if their names are in doubt.
	promoted []field
}

type field struct {
	name       string
	index      []int
	of         reflect.Type
	omitsEmpty bool
	// Whether it is an embedded struct whose fields count as those of the outer one.
	isInline bool
}

var shapes sync.Map

// HasBytes says whether a value of the type has a place for bytes, not counting its interfaces.
func HasBytes(t reflect.Type) bool { return t != nil && shapeOf(t).hasBytes }

// HasInterface says whether JSON that is read into the type can land in an interface.
func HasInterface(t reflect.Type) bool { return shapeOf(t).hasInterface }

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{
		isWritable: !hasMethods(t, writingMethods) && isCopyable(t),
		isReadable: !hasMethods(t, readingMethods),
	}
	s.survey(t, map[reflect.Type]bool{})
	switch {
	case t.Kind() == reflect.Struct:
		s.fields = fieldsOf(t)
		s.promoted, _ = promotedFields(t, nil)
	case isBytes(t):
		// Bytes that write themselves make an array, and not base64.
		s.isWritable = s.isWritable && !hasMethods(t.Elem(), marshalers)
	case t.Kind() == reflect.Map:
		s.isReadable = s.isReadable && t.Key().Kind() == reflect.String && !hasMethods(t.Key(), readingMethods)
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) survey(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		s.hasInterface = true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		s.hasBytes = s.hasBytes || (isBytes(t) && !hasMethods(t, marshalers))
		s.survey(t.Elem(), seen)
	case reflect.Struct:
		for _, each := range fieldsOf(t) {
			s.survey(each.of, seen)
		}
	}
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func hasMethods(t reflect.Type, methods []reflect.Type) bool {
	return slices.ContainsFunc(methods, t.Implements) || slices.ContainsFunc(methods, reflect.PointerTo(t).Implements)
}

// isCopyable is false where a copy would move a part that is written through its address, and so may hold a lock.
func isCopyable(t reflect.Type) bool {
	for _, method := range writingMethods {
		if reflect.PointerTo(t).Implements(method) && !t.Implements(method) {
			return false
		}
	}
	switch t.Kind() {
	case reflect.Array:
		return isCopyable(t.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(fieldsOf(t), func(each field) bool { return !isCopyable(each.of) })
	}
	return true
}

func fieldsOf(t reflect.Type) (fields []field) {
	for each := range t.Fields() {
		tag := each.Tag.Get("json")
		embedsStruct := each.Anonymous && pointee(each.Type).Kind() == reflect.Struct
		if tag == "-" || !(each.IsExported() || embedsStruct) {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		fields = append(fields, field{
			name:       cmp.Or(name, each.Name),
			index:      each.Index,
			of:         each.Type,
			omitsEmpty: slices.Contains(strings.Split(options, ","), "omitempty"),
			isInline:   embedsStruct && name == "",
		})
	}
	return fields
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// promotedFields gives up on a struct that embeds itself, and on a name that encoding/json might not honour.
func promotedFields(t reflect.Type, outer []reflect.Type) (fields []field, ok bool) {
	if slices.Contains(outer, t) {
		return nil, false
	}
	for _, each := range fieldsOf(t) {
		if strings.ContainsFunc(each.name, isUnusualInName) {
			return nil, false
		}
		if !each.isInline {
			fields = append(fields, each)
			continue
		}
		inner, ok := promotedFields(pointee(each.of), append(outer, t))
		if !ok {
			return nil, false
		}
		for _, promoted := range inner {
			promoted.index = slices.Concat(each.index, promoted.index)
			fields = append(fields, promoted)
		}
	}
	return fields, true
}

func isUnusualInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/~$@# ", r)
}

// fieldFor gives the field that a key is read into, unless several compete for it.
func (s *shape) fieldFor(key string) (found *field) {
	for i := range s.promoted {
		if strings.EqualFold(s.promoted[i].name, key) {
			if found != nil {
				return nil
			}
			found = &s.promoted[i]
		}
	}
	return found
}
