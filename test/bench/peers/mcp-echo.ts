// An MCP server on stdio with the echo tool, built on the major version of the SDK that the argument names.
import { setMaxListeners } from "node:events";
import { z } from "zod";

const [{ McpServer }, { StdioServerTransport }] = await Promise.all(
  process.argv[2] === "1"
    ? [import("@modelcontextprotocol/sdk/server/mcp.js"), import("@modelcontextprotocol/sdk/server/stdio.js")]
    : [import("@modelcontextprotocol/server"), import("@modelcontextprotocol/server/stdio")],
);

// The SDK waits for a full pipe once for each call in flight.
setMaxListeners(0);
const schema = z.strictObject({ id: z.int().min(0), tags: z.array(z.string()), text: z.string() });
const server = new McpServer({ name: "echo", version: "1.0.0" });
server.registerTool("echo__echo", { inputSchema: schema, outputSchema: schema }, (input) => ({
  content: [{ type: "text", text: JSON.stringify(input) }],
  structuredContent: input,
}));
await server.connect(new StdioServerTransport());
