// How a browser gets, shows and gives up a session of the console.
import type { IncomingMessage, ServerResponse } from "node:http";
import { brokerError, hasReason, invalidRequest } from "../../base/errors.js";
import { valueAt } from "../../base/json/values.js";
import { isLocal } from "../../base/network/http.js";
import { newCaller } from "../../policy/access/caller.js";
import type { ClientTokens } from "../../policy/access/client-tokens.js";
import type { ConsoleSessions, ListenerKey } from "../../policy/access/console-sessions.js";
import { type Credential, unauthenticated } from "../../policy/access/credentials.js";
import { OPERATOR } from "../../policy/access/principal.js";
import type { Admission } from "../../policy/admission.js";
import { type Audit, OK } from "../../policy/audit/audit.js";
import { viaConsole } from "../audited.js";
import { readBody } from "../http/body.js";
import { BAD_TOKEN_MESSAGE } from "../http/guard.js";
import { sendJson } from "../http/json-answers.js";
import { CONSOLE_PATH } from "./path.js";

export interface SignInDeps {
  readonly consoleSessions: ConsoleSessions;
  readonly clientTokens: ClientTokens;
  readonly admission: Admission;
  readonly audit: Audit;
  readonly listenerKey: ListenerKey;
}

const SECRET_HEADER = "tenon-session";
const MAX_BODY_BYTES = 4096;
/** A server on another port can set cookies of the same name, and each costs a lookup. */
const MAX_COOKIES_TRIED = 4;

/** Throws BAD_TOKEN unless the request has both secrets of a session. */
export async function identify(request: IncomingMessage, deps: SignInDeps): Promise<Credential> {
  const header = request.headers[SECRET_HEADER]?.toString();
  if (header) {
    for (const cookie of cookiesOf(request)) {
      const credential = await deps.consoleSessions.find(deps.listenerKey, { cookie, header });
      if (credential && (credential.principal.token || isLocal(request.headers))) return credential;
    }
  }
  throw unauthenticated("The console session has ended, or there is none. Sign in again");
}

export async function signIn(response: ServerResponse, deps: SignInDeps): Promise<void> {
  const { req: request } = response;
  const tokenId = await checkProof(request, deps);
  await endSessionOf(request, deps);
  const { session, secrets } = await deps.consoleSessions.begin(deps.listenerKey, tokenId);
  if (tokenId === undefined) await record("SignIn", session.id, deps);
  setCookie(response, secrets.cookie, session.expiresAt - session.createdAt);
  sendJson(response, 200, Buffer.from(JSON.stringify({ secret: secrets.header })));
}

export async function signOut(response: ServerResponse, deps: SignInDeps): Promise<void> {
  await endSessionOf(response.req, deps);
  setCookie(response, "", 0);
  response.writeHead(204).end();
}

/** Gives the id of the token that signs in, or undefined for a link. */
async function checkProof(request: IncomingMessage, deps: SignInDeps): Promise<string | undefined> {
  const body = await readJson(request);
  const [link, token] = [valueAt(body, ["link"]), valueAt(body, ["token"])];
  if (typeof link === "string" && token === undefined) {
    // A proxy need not say that it is one, so the HTTP listener takes no link from anybody.
    if (deps.listenerKey === undefined || !isLocal(request.headers)) {
      const message = "A link signs in only at its own address, and through no proxy. Use a token here";
      throw brokerError("OPERATOR_ONLY", message);
    }
    deps.consoleSessions.redeemLink(link);
    return undefined;
  }
  if (typeof token !== "string" || link !== undefined) throw badBody();
  const principal = (await deps.clientTokens.find(token))?.principal;
  if (!principal?.token) throw unauthenticated(BAD_TOKEN_MESSAGE);
  deps.admission.admit({ caller: newCaller(principal), needs: "anyone", rate: "counted" });
  return principal.token.id;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  try {
    return JSON.parse((await readBody(request, MAX_BODY_BYTES, () => undefined)).toString());
  } catch {
    throw badBody();
  }
}

function badBody(): Error {
  return invalidRequest(`The body is {"link": CODE} or {"token": TOKEN}, in at most ${MAX_BODY_BYTES} bytes`);
}

async function endSessionOf(request: IncomingMessage, deps: SignInDeps): Promise<void> {
  try {
    const { session, token } = (await identify(request, deps)).principal;
    if (!session) return;
    await deps.consoleSessions.end(session.id);
    if (!token) await record("SignOut", session.id, deps);
  } catch (error) {
    if (!hasReason(error, "BAD_TOKEN", "SESSION_NOT_FOUND")) throw error;
  }
}

/** Only for the operator. Any token could otherwise push the operator's acts out of the log. */
function record(action: string, sessionId: string, { audit }: SignInDeps): Promise<void> {
  return audit.record({
    kind: "admin",
    principal: OPERATOR.id,
    action,
    details: viaConsole(sessionId),
    outcome: OK,
  });
}

/** Cookies ignore ports, so the name has the port. Otherwise two daemons would sign each other out. */
function cookieName({ headers }: IncomingMessage): string {
  return `tenon-console-${/:(\d+)$/.exec(headers.host ?? "")?.[1] ?? "default"}`;
}

function cookiesOf(request: IncomingMessage): string[] {
  const prefix = `${cookieName(request)}=`;
  return (request.headers.cookie ?? "")
    .split(/; */)
    .flatMap((pair) => (pair.startsWith(prefix) ? pair.slice(prefix.length) : []))
    .slice(0, MAX_COOKIES_TRIED);
}

function setCookie(response: ServerResponse, value: string, lifetimeMs: number): void {
  const { req: request } = response;
  // Behind a proxy, only the Origin tells that the browser speaks TLS.
  const isSecure = "encrypted" in request.socket || request.headers.origin?.startsWith("https:");
  const attributes = `Path=${CONSOLE_PATH}/; Max-Age=${lifetimeMs / 1000}; HttpOnly; SameSite=Strict`;
  response.setHeader(
    "set-cookie",
    `${cookieName(request)}=${value}; ${attributes}${isSecure ? "; Secure" : ""}`,
  );
}
