import type { JsonObject } from "./json.js";
import { toBase64 } from "./json-form.js";

/** A result with MCP content blocks. Spread it into an object to give other keys beside it. */
export type Content = { _content: JsonObject[] };

/** A result that MCP clients show as an image, and that `tenon call --save` writes out. */
export function imageResult(data: Uint8Array, mimeType: string): Content {
  return { _content: [{ type: "image", mimeType, data: toBase64(data) }] };
}

/** A result that holds a file, which `tenon call --save` writes out under `name`. */
export function fileResult(data: Uint8Array, name: string, mimeType = "application/octet-stream"): Content {
  const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType, blob: toBase64(data) };
  return { _content: [{ type: "resource", resource }] };
}
