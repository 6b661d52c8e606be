package tenon

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const dialect = "https://json-schema.org/draft/2020-12/schema"

// A Schema is a JSON Schema that was derived from a Go type.
type Schema = jsonschema.Schema

// A SchemaRefiner is a tool's input or output type that adds to its derived schema what a struct
// cannot say, such as defaults, ranges and enums. The method is called on a zero value.
type SchemaRefiner interface {
	RefineSchema(*Schema)
}

// deriveSchema gives no text for a type that takes any JSON.
func deriveSchema(t reflect.Type, isOutput bool) (string, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Interface || t == reflect.TypeFor[json.RawMessage]() {
		return "", nil
	}
	special := map[reflect.Type]*Schema{}
	findSpecialTypes(t, special)
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return "", fmt.Errorf("%w; give it an explicit schema", err)
	}
	schema.Schema = dialect
	if isOutput {
		allowNilMaps(schema)
	}
	if refiner, ok := reflect.New(t).Interface().(SchemaRefiner); ok {
		refiner.RefineSchema(schema)
	}
	return encode(schema)
}

// findSpecialTypes records every type within t, with a schema where its JSON differs from its shape.
func findSpecialTypes(t reflect.Type, found map[reflect.Type]*Schema) {
	if _, seen := found[t]; seen {
		return
	}
	if found[t] = specialSchema(t); found[t] != nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		findSpecialTypes(t.Elem(), found)
	case reflect.Struct:
		for field := range t.Fields() {
			findSpecialTypes(field.Type, found)
		}
	}
}

func specialSchema(t reflect.Type) *Schema {
	methods := reflect.PointerTo(t)
	isText := methods.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	switch {
	case t == reflect.TypeFor[json.Number]():
		return &Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &Schema{Type: "integer"}
	case isText:
		return &Schema{Type: "string"}
	case methods.Implements(reflect.TypeFor[json.Marshaler]()), methods.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &Schema{Types: []string{"null", "boolean", "number", "string", "array", "object"}}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &Schema{Types: []string{"null", "string"}, ContentEncoding: "base64"}
	}
	return nil
}

// allowNilMaps admits the null that encoding/json writes for a nil map below the top.
func allowNilMaps(parent *Schema) {
	children := []*Schema{parent.Items, parent.AdditionalProperties}
	for _, property := range parent.Properties {
		children = append(children, property)
	}
	for _, child := range children {
		if child == nil {
			continue
		}
		if child.Type == "object" && child.AdditionalProperties != nil && child.AdditionalProperties.Not == nil {
			child.Type, child.Types = "", []string{"null", "object"}
		}
		allowNilMaps(child)
	}
}

// objectSchema turns the schema of an output that need not be an object into that of {"result": …}.
func objectSchema(text string) (schema string, wrapped bool, err error) {
	var result map[string]any
	if err := decode(text, &result); err != nil || !allowsNonObjects(result) {
		return text, false, err
	}
	wrapper := map[string]any{
		"type":       "object",
		"properties": map[string]any{"result": result},
		"required":   []string{"result"},
	}
	if named, ok := result["$schema"]; ok {
		wrapper["$schema"] = named
		delete(result, "$schema")
	}
	// An $id of its own keeps "#" and "#/$defs/…" pointing where they did.
	if result["$id"] == nil && strings.Contains(text, `"$ref"`) {
		result["$id"] = "urn:tenon:result"
	}
	schema, err = encode(wrapper)
	return schema, true, err
}

func allowsNonObjects(value any) bool {
	schema, _ := value.(map[string]any)
	switch types := schema["type"].(type) {
	case string:
		return types != "object"
	case []any:
		return slices.ContainsFunc(types, func(each any) bool { return each != "object" })
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches, ok := schema[keyword].([]any); ok {
			return slices.ContainsFunc(branches, allowsNonObjects)
		}
	}
	_, isConstant := schema["const"]
	return isConstant || schema["enum"] != nil
}
