// The OAuth exchanges with a mounted server's authorization server, as the MCP client library makes them.
import { randomUUID } from "node:crypto";
import {
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { Agent, fetch } from "undici";
import { invalidRequest } from "../../base/errors.js";
import { isHttpUrl } from "../../base/mounts/mcp-section.js";

/** All that it takes to get the next token. */
export interface Grant {
  /** Tells a new login from a renewal. */
  readonly id: string;
  /** The tokens are for this server, and go to no other. */
  readonly serverUrl: string;
  /** Absent for a client that uses its own credentials. */
  readonly redirectUrl?: string | undefined;
  readonly scope?: string | undefined;
  client?: OAuthClientInformationMixed | undefined;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  tokens?: OAuthTokens | undefined;
  issuedAtMs?: number;
}

export interface Authorization {
  readonly url: string;
  /** Gives the grant with its tokens. */
  finish(callbackUrl: string): Promise<Grant>;
}

const TIMEOUT_MS = 15_000;
/** The server chooses where these requests go, and the answers are parsed on the daemon's event loop. */
const dispatcher = new Agent({ maxResponseSize: 256 * 1024 });
const fetchFn: FetchLike = async (url, init) => {
  const { body, status, headers } = await fetch(url, {
    ...(init as object),
    dispatcher,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  // The library reads a refusal only from Node's own class of Response.
  return new Response(body as never, { status, headers: [...headers] });
};

const LAPSED = ["invalid_grant", "invalid_client", "unauthorized_client"];

/** Gives what a person has yet to do, unless the client's own credentials suffice. */
export async function authorize(
  grant: Grant,
  headers: Record<string, string>,
): Promise<Grant | Authorization> {
  const { serverUrl } = grant;
  const challenge = await challengeOf(serverUrl, headers);
  const draft = { ...grant, scope: grant.scope ?? challenge.scope };
  const state = randomUUID();
  let url = "";
  const provider = providerOf(draft, state, (given) => {
    url = given.href;
  });
  const options = { serverUrl, scope: draft.scope, fetchFn };
  if ((await auth(provider, { ...challenge, ...options })) === "AUTHORIZED") return draft;
  if (!isHttpUrl(url)) throw new Error("its authorization endpoint is not a web page");
  let exchange: Promise<unknown> | undefined;
  return {
    url,
    async finish(callbackUrl) {
      const query = URL.canParse(callbackUrl) ? new URL(callbackUrl).searchParams : undefined;
      if (query?.get("state") !== state) {
        throw invalidRequest("That is not the whole address that this login sent the browser to");
      }
      const authorizationCode = query.get("code");
      if (!authorizationCode)
        throw new Error(query.get("error_description") ?? query.get("error") ?? "no code");
      // A browser may ask twice, and a code that is used twice may cost its tokens.
      exchange ??= auth(provider, { ...options, authorizationCode, iss: query.get("iss") ?? undefined });
      await exchange;
      return draft;
    },
  };
}

/** Gives the grant with new tokens, or with none if only a new login can help. Any other failure is thrown. */
export async function renew(grant: Grant): Promise<Grant> {
  const { serverUrl, scope, client, discovery, resource, redirectUrl } = grant;
  const refreshToken = grant.tokens?.refresh_token;
  const renewed: Grant = { ...grant, tokens: undefined };
  const provider = providerOf(renewed, "", () => {});
  try {
    if (!redirectUrl) await auth(provider, { serverUrl, scope, fetchFn });
    else if (refreshToken && client && discovery) {
      const metadata = discovery.authorizationServerMetadata;
      const request = { metadata, clientInformation: client, refreshToken, resource, fetchFn };
      await provider.saveTokens(await refreshAuthorization(discovery.authorizationServerUrl, request));
    }
  } catch (error) {
    if (!(error instanceof OAuthError && LAPSED.includes(error.code))) throw error;
  }
  return renewed;
}

/** A server's 401 may say where its metadata is, and which scope it wants. */
async function challengeOf(
  serverUrl: string,
  headers: Record<string, string>,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const response = await fetchFn(serverUrl, {
    method: "POST",
    redirect: "manual",
    headers: {
      ...headers,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
  return { resourceMetadataUrl, scope };
}

/** Has the library keep what it learns in the grant. */
function providerOf(grant: Grant, state: string, onRedirect: (url: URL) => void): OAuthClientProvider {
  const { redirectUrl, scope } = grant;
  let codeVerifier = "";
  return {
    redirectUrl,
    // It would warn on the console of what it goes on to throw.
    sdkLogger: {},
    clientMetadata: {
      client_name: "Tenon",
      redirect_uris: redirectUrl ? [redirectUrl] : [],
      grant_types: redirectUrl ? ["authorization_code", "refresh_token"] : ["client_credentials"],
      token_endpoint_auth_method: "none",
      scope,
    },
    state: () => state,
    clientInformation: () => grant.client,
    saveClientInformation: (client) => void Object.assign(grant, { client }),
    discoveryState: () => grant.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(grant, { discovery }),
    saveResourceUrl: (resource) => void Object.assign(grant, { resource }),
    tokens: () => grant.tokens,
    saveTokens: (tokens) => void Object.assign(grant, { tokens, issuedAtMs: Date.now() }),
    codeVerifier: () => codeVerifier,
    saveCodeVerifier(given) {
      codeVerifier = given;
    },
    redirectToAuthorization: onRedirect,
    prepareTokenRequest: (asked) =>
      redirectUrl
        ? undefined
        : new URLSearchParams({ grant_type: "client_credentials", ...(asked && { scope: asked }) }),
  };
}
