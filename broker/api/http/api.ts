import type { IncomingMessage, ServerResponse } from "node:http";
import { ToolService } from "#gen/tools";
import { TenonError } from "#sdk/errors";
import { asBrokerError, brokerError, hasReason, invalidRequest } from "../../base/errors.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { schemasOf } from "../../tools/tool.js";
import { refusedRpc } from "../audited.js";
import type { OpenRequest } from "../open-requests.js";
import { rpcServer, type ServeRpc } from "../rpc.js";
import type { Implementation, RpcContext } from "../service.js";
import { callOnce, callOptionsIn } from "../services/tools.js";
import { readBody } from "./body.js";
import { type ConnectRoute, connectRoutes } from "./connect.js";
import { allowPage, checkHostAndOrigin } from "./guard.js";
import { Intake, type IntakeDeps, peerOf } from "./intake.js";
import { sendFailure, sendJson } from "./json-answers.js";
import { DESCRIBE_API } from "./openapi.js";
import { serveWebhook, type WebhookDeps } from "./webhooks.js";

export interface HttpApiDeps extends IntakeDeps, WebhookDeps {
  readonly services: readonly Implementation[];
  readonly dispatcher: Dispatcher;
  readonly workers: WorkerPool;
}

const TOOLS_PREFIX = "/tools/";
const HOOKS_PREFIX = "/hooks/";
const { callTool, listTools } = ToolService.method;

/** Each tool at POST /tools/ID, their OpenAPI description, webhooks, and the services over Connect and gRPC-Web. */
export class HttpApi {
  readonly #deps: HttpApiDeps;
  readonly #intake: Intake;
  readonly #connect: ReadonlyMap<string, ConnectRoute>;
  readonly #call: ServeRpc<Buffer>;
  readonly #describe: ServeRpc<Buffer>;

  constructor(deps: HttpApiDeps) {
    const { dispatcher, workers } = deps;
    this.#deps = deps;
    this.#intake = new Intake(deps);
    this.#connect = connectRoutes(deps.services, this.#intake, deps);
    const call = (request: { tool: string; inputJson: string }, context: RpcContext): Promise<string> =>
      callOnce(dispatcher, { ...request, ...callOptionsIn(context) }, context).then(String);
    const describe = (_: unknown, { caller, signal }: RpcContext): string | Promise<string> =>
      workers.run(DESCRIBE_API, dispatcher.toolsFor(caller).map(schemasOf), {
        owner: caller.principal.id,
        signal,
      });
    const keep = (json: unknown, request: OpenRequest): Buffer => request.keep(Buffer.from(json as string));
    this.#call = rpcServer(callTool, call, keep, deps);
    this.#describe = rpcServer(listTools, describe, keep, deps);
  }

  handle(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): void {
    this.#route(request, response, serving).catch((error: unknown) => {
      const { log, refusals } = this.#deps;
      if (!(error instanceof TenonError)) log.error({ err: error }, "http_request_failed");
      if (hasReason(error, "HOST_OR_ORIGIN"))
        refusals.notice(error, refusedRpc("Http", undefined, undefined, peerOf(request)));
      if (response.headersSent) response.destroy();
      else sendFailure(response, asBrokerError(error));
    });
  }

  async #route(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): Promise<void> {
    checkHostAndOrigin(request.headers, this.#deps.rules);
    if (allowPage(request, response)) return;
    await serving;
    const [path = "", query] = (request.url ?? "").split("?");
    if (path.startsWith(TOOLS_PREFIX)) {
      requireMethod("POST", response);
      if (query) throw invalidRequest("The input goes in the body, and the URL takes no query");
      return sendJson(response, 200, await this.#callTool(path.slice(TOOLS_PREFIX.length), response));
    }
    if (path.startsWith(HOOKS_PREFIX)) {
      requireMethod("POST", response);
      return serveWebhook(path.slice(HOOKS_PREFIX.length), response, this.#intake, this.#deps);
    }
    if (path === "/openapi.json") {
      requireMethod("GET", response);
      return sendJson(response, 200, await this.#describe(await this.#intake.take(listTools.name, response)));
    }
    const route = this.#connect.get(path);
    if (route) return route(request, response);
    const paths =
      "POST /tools/ID, POST /hooks/NAME, GET /openapi.json, /mcp, /console/, and the client services such as /tenon.v1.ToolService/ListTools";
    throw brokerError("PATH_NOT_FOUND", `Nothing is served at this path. There are ${paths}`);
  }

  /** The body is JSON whatever its Content-Type, since `curl -d` and `fetch` send others unless told. */
  async #callTool(tool: string, response: ServerResponse): Promise<Buffer> {
    const exchange = await this.#intake.take(callTool.name, response);
    const encoding = exchange.header("content-encoding") ?? "identity";
    if (encoding !== "identity") throw invalidRequest("The body cannot have a Content-Encoding");
    const body = await readBody(response.req, this.#deps.limits.maxPayloadBytes, (bytes) =>
      exchange.request.reserve(bytes),
    );
    exchange.received = { message: { tool, inputJson: textOf(body) }, bytes: body.length };
    return this.#call(exchange);
  }
}

function requireMethod(method: string, response: ServerResponse): void {
  if (response.req.method === method) return;
  response.setHeader("allow", method);
  throw brokerError("WRONG_METHOD", `The method must be ${method}`);
}

const UTF_8 = new TextDecoder("utf-8", { fatal: true });

function textOf(body: Buffer): string {
  try {
    return UTF_8.decode(body);
  } catch {
    throw invalidRequest("The body is not UTF-8");
  }
}
