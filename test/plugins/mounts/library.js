// A server with all that MCP has. Run as a program it serves stdio, and with "modern" only the 2026 revision.
import { ResourceNotFoundError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export const ANNOTATIONS = {
  title: "Burn",
  destructiveHint: true,
  openWorldHint: false,
  idempotentHint: false,
};
export const ICONS = [{ src: "https://example.com/fire.png" }];

const text = (text) => ({ type: "text", text });
const link = (uri) => ({ type: "resource_link", uri, name: "A book" });
const FORM = { type: "object", properties: { name: { type: "string" } } };

export function library(books = ["emma"]) {
  const listChanged = { listChanged: true };
  const server = new Server(
    { name: "library", version: "1.0.0" },
    {
      capabilities: { tools: {}, resources: listChanged, prompts: {}, completions: {} },
      instructions: "Find a book before you read it.",
    },
  );
  const tools = {
    burn: { annotations: ANNOTATIONS, icons: ICONS, _meta: { shelf: 7 } },
    find: { run: () => ({ content: [link("book://emma"), link("https://example.com/emma")] }) },
    buy: {
      async run({ title }) {
        books.push(title);
        await server.sendResourceListChanged();
        return { content: [] };
      },
    },
    ask: {
      run({ message = "Who?", url }, { mcpReq: { inputResponses } }) {
        if (inputResponses) return { content: [text(JSON.stringify(inputResponses.who))] };
        const params = url ? { mode: "url", message, url } : { message, requestedSchema: FORM };
        return {
          resultType: "input_required",
          inputRequests: { who: { method: "elicitation/create", params } },
        };
      },
    },
  };
  server.setRequestHandler("tools/list", () => ({
    tools: Object.entries(tools).map(([name, { run: _, ...tool }]) => ({
      name,
      inputSchema: { type: "object" },
      ...tool,
    })),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) =>
    tools[params.name].run(params.arguments, context),
  );
  server.setRequestHandler("resources/list", () => ({
    resources: books.map((name) => ({ name, uri: `book://${name}` })),
  }));
  server.setRequestHandler("resources/templates/list", () => ({
    resourceTemplates: [{ name: "chapter", uriTemplate: "book://{title}/{chapter}" }],
  }));
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    if (!books.includes(new URL(uri).host)) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, text: `The text of ${uri}` }] };
  });
  server.setRequestHandler("prompts/list", () => ({
    prompts: [{ name: "review", arguments: [{ name: "title", required: true }] }],
  }));
  server.setRequestHandler("prompts/get", ({ params }) => ({
    messages: [text(`Review ${params.arguments.title}`), link("book://emma")].map((content) => ({
      role: "user",
      content,
    })),
  }));
  server.setRequestHandler("completion/complete", ({ params: { ref, argument } }) => ({
    completion: { values: [`${argument.value}ma of ${ref.name ?? ref.uri}`] },
  }));
  return server;
}

if (process.argv[1] === import.meta.filename) {
  serveStdio(() => library(), process.argv[2] === "modern" ? { legacy: "reject" } : {});
}
