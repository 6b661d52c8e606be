package payload

import (
	"encoding/json"
	"strconv"
	"strings"
)

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
)

// A container is an object or array that the scan is inside of.
type container struct {
	pathLength int
	isArray    bool
	index      int
}

// replaceStrings offers each string value of valid JSON to replace, with its JSON Pointer, and keeps all
// other text as it is. The contents are those between the quotes. The path is good only during the call.
func replaceStrings(text string, replace func(path []byte, content string) (string, bool)) string {
	var (
		result strings.Builder
		copied int
		path   []byte
		open   []container
		atKey  bool
	)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			open, atKey = append(open, container{pathLength: len(path)}), true
		case '[':
			open = append(open, container{pathLength: len(path), isArray: true})
			path = append(path, "/0"...)
		case '}', ']':
			open, atKey = open[:max(len(open)-1, 0)], false
		case ',':
			if len(open) == 0 {
				continue
			}
			inner := &open[len(open)-1]
			path, atKey = path[:inner.pathLength], !inner.isArray
			if inner.isArray {
				inner.index++
				path = strconv.AppendInt(append(path, '/'), int64(inner.index), 10)
			}
		case '"':
			start := i + 1
			i = closingQuote(text, start)
			if atKey {
				path, atKey = append(append(path, '/'), stepOf(text[start:i])...), false
			} else if content, ok := replace(path, text[start:i]); ok {
				result.WriteString(text[copied:start])
				result.WriteString(content)
				copied = i
			}
		}
	}
	result.WriteString(text[copied:])
	return result.String()
}

func closingQuote(text string, from int) int {
	for i := from; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == '"' {
			return i
		}
	}
	return len(text)
}

// stepOf turns a key as JSON writes it into a step of a JSON Pointer.
func stepOf(written string) string {
	key := written
	if strings.Contains(written, `\`) && json.Unmarshal([]byte(`"`+written+`"`), &key) != nil {
		return written
	}
	return escapeStep.Replace(key)
}

func keysOf(path string) []string {
	keys := strings.Split(path, "/")[1:]
	for i, step := range keys {
		if strings.Contains(step, "~") {
			keys[i] = unescapeStep.Replace(step)
		}
	}
	return keys
}

func pathOf(keys []string) string {
	var path strings.Builder
	for _, key := range keys {
		path.WriteString("/" + escapeStep.Replace(key))
	}
	return path.String()
}
