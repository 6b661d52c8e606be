import type { IncomingMessage, ServerResponse } from "node:http";
import { TenonError } from "#sdk/errors";
import { asBrokerError, brokerError } from "../../base/errors.js";
import { policyOf } from "../../policy/rpc-policies.js";
import { refusedRpc } from "../audited.js";
import { type ConnectRoute, connectRoutes } from "../http/connect.js";
import { checkHostAndOrigin } from "../http/guard.js";
import { Intake, type IntakeDeps, peerOf } from "../http/intake.js";
import { sendFailure } from "../http/json-answers.js";
import type { Implementation } from "../service.js";
import { sendAsset, sendPage, setGuardHeaders } from "./files.js";
import { CONSOLE_PATH, isForConsole } from "./path.js";
import { identify, type SignInDeps, signIn, signOut } from "./sign-in.js";

interface ConsoleServerDeps extends IntakeDeps, SignInDeps {
  readonly services: readonly Implementation[];
}

const RPC_PATH = `${CONSOLE_PATH}/rpc`;
const SESSION_PATH = `${CONSOLE_PATH}/session`;
const ASSETS_PREFIX = `${CONSOLE_PATH}/assets/`;

/** The console's page and files for anyone, and the services for a browser that has signed in. */
export class ConsoleServer {
  readonly #deps: ConsoleServerDeps;
  readonly #rpcs: Map<string, ConnectRoute>;

  constructor(deps: ConsoleServerDeps) {
    this.#deps = deps;
    this.#rpcs = connectRoutes(deps.services, new Intake(deps, (request) => identify(request, deps)), deps);
    for (const method of deps.services.flatMap(({ service }) => service.methods)) {
      if (policyOf(method).needs === "plugin") this.#rpcs.delete(`/${method.parent.typeName}/${method.name}`);
    }
  }

  handle(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): void {
    setGuardHeaders(response);
    this.#route(request, response, serving).catch((error: unknown) => {
      const { log, refusals } = this.#deps;
      if (!(error instanceof TenonError)) log.error({ err: error }, "console_request_failed");
      refusals.notice(error, refusedRpc("Console", undefined, undefined, peerOf(request)));
      if (response.headersSent) response.destroy();
      else sendFailure(response, asBrokerError(error));
    });
  }

  async #route(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): Promise<void> {
    const { headers, method, url = "" } = request;
    checkOwnOrigin(request, this.#deps);
    const [path = ""] = url.split("?");
    if (path === SESSION_PATH || path.startsWith(`${RPC_PATH}/`)) {
      if ((headers["sec-fetch-site"] ?? "same-origin") !== "same-origin") throw foreignPage();
      await serving;
      if (path === SESSION_PATH) {
        allowMethods(response, "POST", "DELETE");
        return (method === "POST" ? signIn : signOut)(response, this.#deps);
      }
      const rpc = this.#rpcs.get(path.slice(RPC_PATH.length));
      if (rpc) return rpc(request, response);
      throw brokerError("PATH_NOT_FOUND", "The console does not serve that RPC on this listener");
    }
    if (!isForConsole(request)) throw brokerError("PATH_NOT_FOUND", `Only ${CONSOLE_PATH}/ is served here`);
    allowMethods(response, "GET", "HEAD");
    if (path.startsWith(ASSETS_PREFIX)) return sendAsset(path.slice(ASSETS_PREFIX.length), response);
    if (path.startsWith(`${CONSOLE_PATH}/`)) return sendPage(response);
    response.writeHead(302, { location: `${CONSOLE_PATH}/${url.slice(path.length)}` }).end();
  }
}

/** The pages of mcp.allowed_origins may call the HTTP API with a token, but never with a session. */
function checkOwnOrigin({ headers }: IncomingMessage, { rules }: IntakeDeps): void {
  const { origin, host } = headers;
  checkHostAndOrigin({ host }, rules);
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`)
    throw foreignPage();
}

function foreignPage(): TenonError {
  const message = "Only the console's own page may call here. A proxy has to pass the Host header on";
  return brokerError("HOST_OR_ORIGIN", message);
}

function allowMethods(response: ServerResponse, ...methods: string[]): void {
  if (methods.includes(response.req.method ?? "")) return;
  response.setHeader("allow", methods.join(", "));
  throw brokerError("WRONG_METHOD", `The method must be ${methods.join(" or ")}`);
}
