package payload

import (
	"encoding/base64"
	"encoding/json"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

type (
	object = map[string]any
	blob   []byte
	inner  struct{ Data []byte }
	Shared struct{ Data []byte }
	// A measured writes the length of its bytes, and reads the text that it is given.
	measured struct{ Data []byte }
	blank    struct{ Data []byte }
	letter   byte
	chain    struct {
		Data []byte
		Next *chain
	}
)

func (m measured) MarshalJSON() ([]byte, error) { return json.Marshal(len(m.Data)) }

func (m *measured) UnmarshalJSON(text []byte) error {
	m.Data = slices.Clone(text)
	return nil
}

func (b blank) IsZero() bool { return string(b.Data) == "abc" }

func (l letter) MarshalText() ([]byte, error) { return []byte{byte(l)}, nil }

func write(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func read(text string, target any) error { return json.Unmarshal([]byte(text), target) }

var abc = []byte("abc")

func TestEncodeMeansWhatJSONWrites(t *testing.T) {
	lookalike := base64.StdEncoding.EncodeToString(newSecret().placeholder(0))
	for name, c := range map[string]struct {
		value any
		paths string
	}{
		"depth": {&struct{ A []map[int]*[1]blob }{[]map[int]*[1]blob{nil, {7: {abc}}}}, "/A/1/7/0"},
		"keys":  {object{"": abc, "a/~<\"\\": []any{object{}, []any{}, `",[`, abc}}, `/ /a~1~0<"\/3`},
		"tags": {struct {
			Named   []byte `json:"n"`
			Skipped []byte `json:"-"`
			Omitted []byte `json:",omitempty"`
			Zero    blank  `json:",omitzero"`
			Empty   []byte
			Nil     []byte
			hidden  []byte
			When    time.Time
		}{abc, abc, []byte{}, blank{abc}, []byte{}, nil, abc, time.Time{}}, "/n /Empty"},
		"embedded":                    {struct{ inner }{inner{abc}}, "/Data"},
		"embedded pointer":            {struct{ *Shared }{&Shared{abc}}, "/Data"},
		"unexported embedded pointer": {struct{ *inner }{&inner{abc}}, ""},
		"shadowed": {struct {
			inner
			Data []byte
		}{inner{abc}, []byte("outer")}, "/Data"},
		"marshalers":          {object{"a": measured{abc}, "b": json.RawMessage(`[""]`), "c": []letter{'x'}, "d": abc}, "/d"},
		"a part with address": {&struct{ Data, N any }{abc, &struct{ N big.Int }{}}, "/Data"},
		"lookalikes":          {object{"a": lookalike, "b": "", "c": abc, lookalike: [3]byte{}}, "/c"},
		"no object":           {abc, ""},
		"long paths":          {object{strings.Repeat("k", 1000): slices.Repeat([][]byte{abc}, 1000)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want, _ := write(c.value)
			encoded := Encode(c.value, write)
			var paths []string
			for _, value := range encoded.GetBinaryValues() {
				paths = append(paths, value.Path)
			}
			if got := strings.Join(paths, " "); got != c.paths {
				t.Errorf("got the paths %q, want %q", got, c.paths)
			}
			if encoded != nil && Inline(encoded) != want {
				t.Errorf("got %s, want %s", Inline(encoded), want)
			}
			if after, _ := write(c.value); after != want {
				t.Errorf("the value became %s", after)
			}
		})
	}
}

func TestValuesPastTheLimitAreBase64(t *testing.T) {
	value := object{"a": slices.Repeat([][]byte{abc}, maxValues+2)}
	want, _ := write(value)
	if got := Encode(value, write); len(got.BinaryValues) != maxValues || Inline(got) != want {
		t.Errorf("got %d values", len(got.BinaryValues))
	}
}

func TestACycleIsLeftToJSON(t *testing.T) {
	loop := &chain{Data: abc}
	loop.Next = loop
	if got := Encode(loop, write); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestBytesAreNeverShared(t *testing.T) {
	given := inner{[]byte("abc")}
	encoded := Encode(given, write)
	var taken inner
	err := Decode(encoded, &taken, read)
	clear(given.Data)
	clear(taken.Data)
	if got := Inline(encoded); err != nil || got != `{"Data":"YWJj"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDecodeGivesWhatJSONReads(t *testing.T) {
	type rivals struct {
		inner
		DATA string
	}
	for name, c := range map[string]struct {
		target     any
		text, path string
		isDirect   bool
	}{
		"depth":            {map[string][]*[1]blob{}, ` { "a\u002f" : [ null , [ "" ] ] } `, "/a~1/1/0", true},
		"struct in a map":  {map[string]inner{}, `{"":{"data":""}}`, "//data", true},
		"embedded":         {struct{ inner }{}, `{"Data":""}`, "/Data", true},
		"embedded pointer": {struct{ *Shared }{}, `{"Data":""}`, "/Data", true},
		"cannot be set":    {struct{ *inner }{}, `{"Data":""}`, "/Data", true},
		"recursive":        {chain{}, `{"Next":{"Data":""}}`, "/Next/Data", true},
		"a later key wins": {inner{}, `{"Data":"","data":"eA=="}`, "/Data", true},
		"a later null":     {chain{}, `{"Next":{"Data":""},"next":null}`, "/Next/Data", true},
		"past an array":    {map[string][1][]byte{}, `{"a":["",""]}`, "/a/1", true},
		"a misfit":         {chain{}, `{"Data":"","Next":1}`, "/Data", true},
		"rival fields":     {rivals{}, `{"DATA":""}`, "/DATA", false},
		"unknown field":    {inner{}, `{"other":""}`, "/other", false},
		"string":           {map[string]string{}, `{"a":""}`, "/a", false},
		"untyped":          {object{}, `{"a":[""]}`, "/a/0", false},
		"raw":              {map[string]json.RawMessage{}, `{"a":""}`, "/a", false},
		"unmarshaler":      {measured{}, `{"Data":""}`, "/Data", false},
		"number keys":      {map[int][]byte{}, `{"01":""}`, "/01", false},
	} {
		t.Run(name, func(t *testing.T) {
			from := &pb.Payload{Json: c.text, BinaryValues: []*pb.BinaryValue{{Path: c.path, Data: []byte("twelve bytes")}}}
			const asText = "dHdlbHZlIGJ5dGVz"
			if !strings.Contains(Inline(from), asText) {
				t.Fatalf("the text is %s", Inline(from))
			}
			got, want := reflect.New(reflect.TypeOf(c.target)).Interface(), reflect.New(reflect.TypeOf(c.target)).Interface()
			wantErr := read(Inline(from), want)
			err := Decode(from, got, func(text string, target any) error {
				if strings.Contains(text, asText) == c.isDirect {
					t.Errorf("JSON was given %s", text)
				}
				return read(text, target)
			})
			if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
				t.Errorf("got %v, %v; want %v, %v", got, err, want, wantErr)
			}
		})
	}
}
