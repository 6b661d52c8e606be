import type { IncomingMessage, ServerResponse } from "node:http";
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import type { Limits } from "../../base/config/limits.js";
import { INVALID_REQUEST, Refusal, requireAccept } from "./http-messages.js";
import { HttpSession } from "./http-session.js";

const SESSION_HEADER = "mcp-session-id";
const MAX_BATCH = 100;

/** Serves the 2025 revisions to one client. No other can reach its sessions, or crowd them out. */
export class HttpSessions {
  readonly #limits: Limits;
  /** The least recently used comes first. */
  readonly #sessions = new Map<string, HttpSession>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** `open` connects a server to a new session. */
  async post(
    request: IncomingMessage,
    response: ServerResponse,
    body: unknown,
    open: (session: HttpSession) => Promise<void>,
  ): Promise<void> {
    const messages = messagesIn(body);
    if (!messages.some((message) => "method" in message && message.method === "initialize")) {
      return this.#find(request).post(messages, response);
    }
    if (messages.length > 1 || SESSION_HEADER in request.headers) {
      throw new Refusal(400, "initialize must come alone, and in no session", { code: INVALID_REQUEST });
    }
    const session = this.#add();
    await open(session);
    session.post(messages, response.setHeader(SESSION_HEADER, session.sessionId));
  }

  listen(request: IncomingMessage, response: ServerResponse): void {
    requireAccept(request, "text/event-stream");
    this.#find(request).listen(response);
  }

  async delete(request: IncomingMessage, response: ServerResponse): Promise<void> {
    await this.#find(request).close();
    response.writeHead(200).end();
  }

  close(): void {
    for (const session of this.#sessions.values()) void session.close();
  }

  #add(): HttpSession {
    const { maxMcpSessions, mcpSessionTimeoutMs } = this.#limits;
    if (this.#sessions.size >= maxMcpSessions) {
      // Many clients never end their sessions.
      const idle = [...this.#sessions.values()].find(({ isIdle }) => isIdle);
      if (!idle) {
        throw new Refusal(429, `This client has ${maxMcpSessions} sessions in use (limits.max_mcp_sessions)`);
      }
      void idle.close();
    }
    const session = new HttpSession(mcpSessionTimeoutMs, () => this.#sessions.delete(session.sessionId));
    this.#sessions.set(session.sessionId, session);
    return session;
  }

  #find({ headers, method }: IncomingMessage): HttpSession {
    const { [SESSION_HEADER]: id, "mcp-protocol-version": version } = headers;
    if (typeof id !== "string") {
      const message = "Send initialize first, and then its Mcp-Session-Id with each request";
      throw method === "POST"
        ? new Refusal(400, message)
        : new Refusal(405, message, { headers: { allow: "POST" } });
    }
    const session = this.#sessions.get(id);
    if (!session) throw new Refusal(404, "There is no such session: send initialize again");
    if (typeof version === "string" && !SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
      throw new Refusal(400, `A session's version is one of ${SUPPORTED_PROTOCOL_VERSIONS.join(", ")}`);
    }
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session;
  }
}

/** The revision of 2025-03-26 allows batches. */
function messagesIn(body: unknown): JSONRPCMessage[] {
  const batch = Array.isArray(body) ? body : [body];
  if (batch.length > MAX_BATCH) {
    throw new Refusal(400, `A batch has at most ${MAX_BATCH} messages`, { code: INVALID_REQUEST });
  }
  try {
    return batch.map((message) => parseJSONRPCMessage(message));
  } catch {
    throw new Refusal(400, "The body is not a JSON-RPC message", { code: INVALID_REQUEST });
  }
}
