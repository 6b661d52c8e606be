// An MCP server on stdio, with the echo tool.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const schema = z.strictObject({ id: z.int().min(0), tags: z.array(z.string()), text: z.string() });
const server = new McpServer({ name: "echo", version: "1.0.0" });
server.registerTool("echo__echo", { inputSchema: schema, outputSchema: schema }, (input) => ({
  content: [{ type: "text", text: JSON.stringify(input) }],
  structuredContent: input,
}));
await server.connect(new StdioServerTransport());
