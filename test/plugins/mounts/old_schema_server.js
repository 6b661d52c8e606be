// A server whose one tool has old forms of JSON Schema and no label. It answers with how it was started.
import { createInterface } from "node:readline";

const inputSchema = {
  type: "object",
  properties: { n: { type: "number", minimum: 0, exclusiveMinimum: true, required: true } },
};
const results = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "old", version: "1.0.0" },
  },
  "tools/list": { tools: [{ name: "env", inputSchema }] },
  "tools/call": { content: [], structuredContent: { env: process.env, args: process.argv.slice(2) } },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
}
