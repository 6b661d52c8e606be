// A server of both revisions. Run as a program it serves stdio, and with "modern" only the 2026 revision.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export const IMAGE = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const PAGE = 3;
const text = (value) => ({ content: [{ type: "text", text: value }] });

export function fixture(state = { grown: false, cancelled: 0 }, announce = undefined) {
  const server = new Server(
    { name: "fixture", version: "1.2.3" },
    { capabilities: { tools: { listChanged: true } } },
  );
  const tools = {
    env: {
      run: () => ({
        content: [],
        structuredContent: { env: process.env, argv: process.argv, cwd: process.cwd() },
      }),
    },
    "say hello/now": { annotations: { title: "Hello", readOnlyHint: true }, run: () => text("hello") },
    pair: {
      inputSchema: { type: "object", properties: { pair: { prefixItems: [{ type: "string" }] } } },
      run: () => text("fine"),
    },
    broken: { inputSchema: { type: "object", properties: { a: { $ref: "#/nowhere" } } } },
    picture: {
      outputSchema: {
        type: "object",
        properties: { width: { type: "number" } },
        additionalProperties: false,
      },
      run: ({ width = 1 }) => ({ content: [IMAGE], structuredContent: { width } }),
    },
    primes: { outputSchema: { type: "array" }, run: () => ({ content: [], structuredContent: [2, 3] }) },
    fail: { run: () => ({ isError: true, content: [...text("no luck").content, IMAGE] }) },
    wait: {
      async run(_, { mcpReq }) {
        const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 4, message: "begun" };
        const cancelled = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
        await mcpReq.notify({ method: "notifications/progress", params });
        await cancelled;
        state.cancelled += 1;
        return text("");
      },
    },
    cancelled: { run: () => text(`${state.cancelled}`) },
    grow: {
      async run() {
        state.grown = true;
        await (announce ? announce() : server.sendToolListChanged());
        return text("");
      },
    },
  };
  server.setRequestHandler("tools/list", ({ params }) => {
    const all = Object.entries({ ...tools, ...(state.grown && { grown: {} }) }).map(
      ([name, { run: _, ...tool }]) => ({ name, inputSchema: { type: "object" }, ...tool }),
    );
    const start = Number(params?.cursor ?? 0);
    const nextCursor = start + PAGE < all.length ? `${start + PAGE}` : undefined;
    return { tools: all.slice(start, start + PAGE), nextCursor };
  });
  server.setRequestHandler("tools/call", ({ params }, context) =>
    tools[params.name].run(params.arguments, context),
  );
  return server;
}

if (process.argv[1] === import.meta.filename) {
  console.error(`fixture starts with ${process.env.API_KEY}`);
  serveStdio(() => fixture(), process.argv[2] === "modern" ? { legacy: "reject" } : {});
}
