// MCP over HTTP with little work on the client's side, which shares the machine with what is measured.
import { Agent, type Dispatcher, request } from "undici";

type Headers = Record<string, string>;
export type CallTool = (name: string, input: object) => Promise<unknown>;

const NEW_REVISION = "2026-07-28";
const OLD_REVISION = "2025-11-25";

export class LeanClient {
  readonly #agent = new Agent();
  readonly #url: string;
  readonly #headers: Headers;
  #lastId = 0;

  constructor(url: string, headers: Headers = {}) {
    this.#url = url;
    this.#headers = {
      ...headers,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
  }

  async inSession(): Promise<CallTool> {
    const clientInfo = { name: "bench", version: "1" };
    const params = { protocolVersion: OLD_REVISION, capabilities: {}, clientInfo };
    const opened = await this.#post({ id: 0, method: "initialize", params }, {});
    await opened.body.dump();
    const id = String(opened.headers["mcp-session-id"]);
    const session = { "mcp-session-id": id, "mcp-protocol-version": OLD_REVISION };
    await (await this.#post({ method: "notifications/initialized" }, session)).body.dump();
    return (name, input) => this.#call({ name, arguments: input }, session);
  }

  stateless(): CallTool {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": NEW_REVISION,
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const headers = { "mcp-protocol-version": NEW_REVISION, "mcp-method": "tools/call" };
    return (name, input) => this.#call({ name, arguments: input, _meta }, { ...headers, "mcp-name": name });
  }

  async #call(params: object, headers: Headers): Promise<unknown> {
    const { body } = await this.#post({ id: ++this.#lastId, method: "tools/call", params }, headers);
    const text = await body.text();
    const output = JSON.parse(/^data: (\{.*)$/m.exec(text)?.[1] ?? text).result?.structuredContent;
    if (!output) throw new Error(`The call failed: ${text}`);
    return output;
  }

  #post(message: object, headers: Headers): Promise<Dispatcher.ResponseData> {
    return request(this.#url, {
      dispatcher: this.#agent,
      method: "POST",
      headers: { ...this.#headers, ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", ...message }),
    });
  }
}
