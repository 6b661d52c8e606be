import type { IncomingMessage, ServerResponse } from "node:http";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import { refusedRpc } from "../audited.js";
import { type Identity, type OpenRequest, OpenRequests } from "../open-requests.js";
import type { Exchange, Received, RpcDeps } from "../rpc.js";
import type { Turns } from "../turns.js";
import { authenticate, type GuardRules } from "./guard.js";

export interface IntakeDeps extends RpcDeps {
  readonly rules: GuardRules;
  readonly limits: Limits;
  readonly budget: MemoryBudget;
  readonly turns: Turns;
}

type Identify = (request: IncomingMessage) => Promise<Identity>;

/** Takes in each request. On its headers alone it learns who calls, and counts the request as theirs. */
export class Intake {
  readonly #deps: IntakeDeps;
  readonly #identify: Identify;
  readonly #openRequests: OpenRequests;

  constructor(deps: IntakeDeps, identify: Identify = ({ headers }) => authenticate(headers, deps.rules)) {
    this.#identify = identify;
    this.#deps = deps;
    this.#openRequests = new OpenRequests(deps);
  }

  /** `rpc` is the name under which a refusal is audited. `as` is for a request that its body will vouch for. */
  async take(rpc: string, response: ServerResponse, as?: Identity): Promise<HttpExchange> {
    const { refusals } = this.#deps;
    const { headers } = response.req;
    try {
      const identity = as ?? (await this.#identify(response.req));
      if ("tenon-as" in headers)
        throw brokerError("PERMISSION_MISSING", 'Only the operator may send "tenon-as"');
      const request = this.#openRequests.open(identity, false);
      if (response.closed) request.close();
      else response.once("close", () => request.close());
      return new HttpExchange(request, response);
    } catch (error) {
      refusals.notice(error, refusedRpc(rpc, undefined, undefined, peerOf(response.req)));
      throw error;
    }
  }
}

/** Its route fills in the message, once it has read the body. */
export class HttpExchange implements Exchange {
  readonly request: OpenRequest;
  received: Received = { message: undefined, bytes: 0 };
  send: Exchange["send"];
  deadline = Infinity;
  readonly #response: ServerResponse;

  constructor(request: OpenRequest, response: ServerResponse) {
    this.request = request;
    this.#response = response;
  }

  get peer(): string {
    return peerOf(this.#response.req);
  }

  header(name: string): string | undefined {
    return this.#response.req.headers[name]?.toString();
  }
}

export function peerOf({ socket }: IncomingMessage): string {
  return socket?.remoteAddress ? `${socket.remoteAddress}:${socket.remotePort}` : "";
}
