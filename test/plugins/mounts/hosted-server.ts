import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";
import { TENON } from "../../support/broker.js";
import { library } from "./library.js";

export const ROBOT = { client_id: "robot", client_secret: "the-secret-of-the-robot" };

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** An MCP server behind oidc-provider, which takes back a whole login if a refresh token is used twice. */
export async function startHostedServer() {
  const [authServer, mcpServer] = [0, 1].map(() => createServer({ keepAliveTimeout: 0 }));
  const [issuer, origin] = await Promise.all([listen(authServer), listen(mcpServer)]);
  const url = `${origin}/mcp`;
  const state = {
    lifeSeconds: 3600,
    isDown: false,
    isQuoting: false,
    refusals: 0,
    grants: [],
    rejected: new Set(),
    seen: new Set(),
  };
  const provider = new Provider(issuer, {
    clients: [{ ...ROBOT, grant_types: ["client_credentials"], redirect_uris: [], response_types: [] }],
    scopes: ["openid", "offline_access", "books"],
    cookies: { keys: ["a key for cookies"] },
    rotateRefreshToken: true,
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      ...{ AccessToken: () => state.lifeSeconds, ClientCredentials: () => state.lifeSeconds },
      ...{ Grant: 3600, Interaction: 3600, RefreshToken: 3600, Session: 3600 },
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "books", accessTokenFormat: "opaque" }) },
    },
  });
  provider.on("grant.success", ({ oidc }) => state.grants.push(oidc.params.grant_type));
  let grantId: string;
  const serveAuth = provider.callback();
  authServer.on("request", async (request, response) => {
    if (state.isDown) return response.writeHead(503).end();
    if (!request.url.startsWith("/interaction/")) return serveAuth(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "reader", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(url, "books");
    grantId = await grant.save();
    await provider.interactionFinished(request, response, {
      login: { accountId: "reader" },
      consent: { grantId },
    });
  });

  const serveMcp = toNodeHandler(createMcpHandler(() => library()));
  mcpServer.on("request", async (request, response) => {
    if (request.url === "/about") {
      const metadata = { resource: url, authorization_servers: [issuer], scopes_supported: ["books"] };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(metadata));
    }
    const value = request.headers.authorization?.slice("Bearer ".length) ?? "";
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    if (value) state.seen.add(value);
    if (state.isQuoting) return response.writeHead(500).end(`No luck with ${value}`);
    if (token?.aud === url && token.scope === "books" && !state.rejected.has(value))
      return serveMcp(request, response);
    state.refusals++;
    response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}/about"` }).end();
  });
  return {
    url,
    state,
    rejectTokens: () => state.seen.forEach((value) => void state.rejected.add(value)),
    revokeLogin: () => provider.RefreshToken.revokeByGrantId(grantId),
    close() {
      for (const server of [authServer, mcpServer]) server.close().closeAllConnections();
    },
  };
}

/** Follows redirects as a browser does, and gives the address that the last one leads to. */
async function browse(address: string) {
  const cookies = new Map();
  let url = new URL(address);
  while (url.pathname !== "/callback") {
    const cookie = [...cookies.values()].join("; ");
    const response = await fetch(url, { redirect: "manual", headers: { cookie } });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    if (!response.headers.has("location")) throw new Error(await response.text());
    url = new URL(response.headers.get("location"), url);
  }
  return url.href;
}

/** Runs `tenon plugin login`. `arrive` gets the address that the browser was sent to, and the command's stdin. */
export async function logIn(broker, name, arrive = (address, _stdin) => fetch(address)) {
  const child = spawn(process.execPath, [TENON, "plugin", "login", name], { env: broker.env });
  onTestFinished(() => void child.kill());
  const [exit, stderr] = [once(child, "exit"), text(child.stderr)];
  const lines = [];
  for await (const line of createInterface(child.stdout)) {
    if (lines.push(line) === 1) await arrive(await browse(line), child.stdin);
  }
  return { code: (await exit)[0], stdout: lines.join("\n"), stderr: await stderr };
}
