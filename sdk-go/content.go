package tenon

import (
	"cmp"
	"encoding/base64"
	"net/url"
)

// Content is a result with MCP content blocks. Embed it in a struct to give other fields beside it.
type Content struct {
	Blocks []map[string]any `json:"_content,omitempty"`
}

// ImageResult is a result that MCP clients show as an image, and that `tenon call --save` writes out.
func ImageResult(data []byte, mimeType string) Content {
	block := map[string]any{"type": "image", "mimeType": mimeType, "data": base64.StdEncoding.EncodeToString(data)}
	return Content{Blocks: []map[string]any{block}}
}

// FileResult is a result that holds a file, which `tenon call --save` writes out under name.
// An empty mimeType is application/octet-stream.
func FileResult(data []byte, name, mimeType string) Content {
	resource := map[string]any{
		"uri":      "file:///" + url.PathEscape(name),
		"mimeType": cmp.Or(mimeType, "application/octet-stream"),
		"blob":     base64.StdEncoding.EncodeToString(data),
	}
	return Content{Blocks: []map[string]any{{"type": "resource", "resource": resource}}}
}
