import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { TokenService } from "#gen/tokens";
import { type BrokerOptions, TestBroker } from "../../../support/broker.js";

const MODERN = "2026-07-28";
const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

export const INITIALIZE = {
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
};

/** A daemon with the probe plugin, and plain HTTP to its /mcp. */
export class HttpBroker extends TestBroker {
  url: string;
  #lastId = 0;

  constructor({ args = [], ...options }: BrokerOptions = {}) {
    const plugin = readFileSync(join(import.meta.dirname, "probe_plugin.js"), "utf8");
    const files = { "plugins/probe_plugin.js": plugin };
    super({ ...options, files, args: ["--mcp-listen", "127.0.0.1:0", ...args] });
  }

  async start() {
    await super.start();
    this.url = (await this.admin.getStatus({})).mcpUrl;
    return this;
  }

  /** Gives the header that carries a new token. */
  async bearer(name: string, request = {}) {
    const { value } = await this.stub(TokenService).createToken({ name, ...request });
    return { authorization: `Bearer ${value}` };
  }

  revoke(idOrName: string) {
    return this.stub(TokenService).revokeTokens({ idOrName });
  }

  /** Settles when the response's headers are in. */
  async send(body, headers = {}, { suffix = "", ...options } = {}) {
    const request = (this.url.startsWith("https") ? https : http)
      .request(this.url + suffix, { method: "POST", headers: { ...HEADERS, ...headers }, ...options })
      .end(typeof body === "object" ? JSON.stringify(body) : body);
    onTestFinished(() => void request.destroy());
    const [response] = await once(request, "response");
    response.on("error", () => {});
    const events = eventsOf(response);
    return {
      status: response.statusCode,
      headers: response.headers,
      text: () => text(response),
      json: async () => JSON.parse(await text(response)),
      event: async () => (await events.next()).value,
      ended: () => response.closed || new Promise((done) => response.resume().once("close", done)),
      drop: () => request.destroy(),
    };
  }

  /** A client of either era. `$BIG` in its parameters stands for a number that no double holds. */
  async connect(era: "2025" | "2026", auth = {}, suffix = "") {
    const opened = era === "2025" && (await this.send(INITIALIZE, auth, { suffix }));
    const session = opened && { ...auth, "mcp-session-id": opened.headers["mcp-session-id"] };
    const ask = (method, params = {}) => {
      const _meta = { ...params._meta, ...(!session && ENVELOPE) };
      const body = JSON.stringify({
        jsonrpc: "2.0",
        id: ++this.#lastId,
        method,
        params: { ...params, _meta },
      });
      const name = params.name ?? params.uri;
      const named = {
        "mcp-protocol-version": MODERN,
        "mcp-method": method,
        ...(name && { "mcp-name": name }),
      };
      return this.send(body.replace('"$BIG"', "9007199254740993"), session || { ...auth, ...named }, {
        suffix,
      });
    };
    return {
      session,
      ask,
      answer: async (method, params = {}) => (await ask(method, params)).json(),
      listen: async () => {
        if (session) return this.send(undefined, session, { method: "GET" });
        const stream = await ask("subscriptions/listen", { notifications: { toolsListChanged: true } });
        if (stream.status === 200) await stream.event();
        return stream;
      },
    };
  }
}

const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientCapabilities": {},
};

async function* eventsOf(response) {
  for await (const line of createInterface(response).on("error", () => {})) {
    if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
