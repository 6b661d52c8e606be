import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { BeginLoginRequest } from "#gen/mounts";
import { messageOf, TenonError } from "#sdk/errors";
import { brokerError, invalidRequest } from "../../base/errors.js";
import { LOGIN_SECRET, mountIn } from "../../base/mounts/mcp-section.js";
import type { Catalog } from "../../plugins/catalog.js";
import type { PluginHost } from "../../plugins/host.js";
import type { Plugin } from "../../plugins/plugin.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import { storeLater } from "../../store/mirror.js";
import type { Store } from "../../store/store.js";
import type { Authorization, Grant } from "./grants.js";

export interface LoginDeps {
  readonly catalog: Catalog;
  readonly host: PluginHost;
  readonly secrets: Secrets;
  readonly store: Store;
}

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const MARGIN_MS = 60_000;
const CLAIM_POLL_MS = 50;
const CLAIM_WAIT_MS = 30_000;
const MAX_QUOTED_LENGTH = 500;

/** Most daemons never log in, and the library takes long to load. */
const grants = (): Promise<typeof import("./grants.js")> => import("./grants.js");

/** The logins to mounted servers. Each is a kept secret of its plugin, which gets only the access token. */
export class Logins {
  readonly #deps: LoginDeps;
  readonly #unfinished = new Map<string, Authorization>();
  readonly #renewals = new Map<string, Promise<Grant | undefined>>();
  /** By plugin, the login that it was last started for. */
  readonly #tried = new Map<string, string>();

  constructor(deps: LoginDeps) {
    this.#deps = deps;
    deps.secrets.changes.add((name) => this.#startIfFailed(name));
  }

  /** Gives the URL for a person to open, or "" if the login is complete. */
  async begin({ name, redirectUrl, clientId, clientSecret, scope }: BeginLoginRequest): Promise<string> {
    const { url: serverUrl, headers } = serverOf(await this.#deps.catalog.lookUp(name));
    if (Object.keys(headers).some((header) => /^authorization$/i.test(header))) {
      throw invalidRequest(
        `${name} sends an Authorization header of its own. Mount it without one to log in`,
      );
    }
    if (!clientId && clientSecret) throw invalidRequest("A client's secret needs the client's id");
    if (!redirectUrl && !clientSecret) throw invalidRequest("Client credentials are an id and a secret");
    const client = clientId ? { client_id: clientId, client_secret: clientSecret || undefined } : undefined;
    const grant = {
      id: randomUUID(),
      serverUrl,
      client,
      redirectUrl: redirectUrl || undefined,
      scope: scope || undefined,
    };
    const hint = clientId ? "" : ". If it registers no clients itself, give yours with --client-id";
    const outcome = await (await grants()).authorize(grant, headers).catch(failingAs(name, hint));
    if ("finish" in outcome) {
      this.#unfinished.set(name, outcome);
      return outcome.url;
    }
    await this.#exclusively(name, () => this.#keep(name, outcome));
    return "";
  }

  async finish(name: string, callbackUrl: string): Promise<void> {
    const authorization = this.#unfinished.get(name);
    if (!authorization) throw invalidRequest(`No login to ${name.slice(0, 64)} has begun`);
    const grant = await authorization.finish(callbackUrl).catch(failingAs(name));
    this.#unfinished.delete(name);
    // It may have been removed meanwhile, and a later plugin of its name must inherit nothing.
    await this.#deps.catalog.lookUp(name);
    await this.#exclusively(name, () => this.#keep(name, grant));
  }

  /** Empty if there is no login, and the server has not asked for one. */
  async accessToken(name: string, serverUrl: string, rejected: string | undefined): Promise<string> {
    let grant = this.#kept(name);
    if (grant?.serverUrl !== serverUrl) {
      if (rejected === undefined) return "";
      const advice = `Run "tenon plugin login ${name}", or mount it with a token in a --header`;
      throw brokerError("LOGIN_REQUIRED", `It wants a login. ${advice}`);
    }
    if (canRenew(grant) && isDue(grant, rejected)) {
      const isStillGood = grant.tokens?.access_token !== rejected && Date.now() < expiryOf(grant);
      const present = grant;
      grant = await this.#renewOnce(name, rejected).catch((error: unknown) => {
        if (isStillGood) return present;
        throw brokerError(
          "LOGIN_FAILED",
          `The login to ${name} could not be renewed: ${explain(error)}. If that lasts, run "tenon plugin login ${name}"`,
        );
      });
    }
    const token = grant?.serverUrl === serverUrl && grant.tokens?.access_token;
    if (grant && token && (canRenew(grant) || !isDue(grant, rejected))) {
      this.#deps.catalog.find(name)?.setup.secrets.maskForNow(token);
      return token;
    }
    throw brokerError("LOGIN_REQUIRED", `The login to ${name} has lapsed. Run "tenon plugin login ${name}"`);
  }

  /** A new login at any broker is what a mount may have failed for. If it fails again, its state says why. */
  #startIfFailed(name: string): void {
    const { catalog, host } = this.#deps;
    if (catalog.find(name)?.supervisor.state.name !== "failed") return;
    try {
      const id = this.#kept(name)?.id;
      if (id === undefined || this.#tried.get(name) === id) return;
      this.#tried.set(name, id);
      host.load(name, { progress() {} }).catch(() => {});
    } catch {
      // It cannot be decrypted, which status tells of.
    }
  }

  /** A refresh token may be good for one use, and a second may cost the whole login. */
  #renewOnce(name: string, rejected: string | undefined): Promise<Grant | undefined> {
    const renewal =
      this.#renewals.get(name) ??
      this.#exclusively(name, async () => {
        await this.#deps.secrets.catchUp();
        const grant = this.#kept(name);
        if (!grant || !isDue(grant, rejected)) return grant;
        const renewed = await (await grants()).renew(grant);
        await this.#keepRenewed(name, renewed);
        return renewed;
      }).finally(() => this.#renewals.delete(name));
    this.#renewals.set(name, renewal);
    return renewal;
  }

  /** Keeps the other brokers from the login meanwhile. */
  async #exclusively<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    for (const giveUpAtMs = Date.now() + CLAIM_WAIT_MS; Date.now() < giveUpAtMs; await sleep(CLAIM_POLL_MS)) {
      const release = await this.#deps.store.notices.claim(`login ${name}`);
      if (release) return work().finally(release);
    }
    throw brokerError("LOGIN_FAILED", `Another broker is still changing the login to ${name}`);
  }

  /** The old tokens are spent, so while the database is away this broker has to remember the new ones. */
  async #keepRenewed(name: string, grant: Grant): Promise<void> {
    const { secrets } = this.#deps;
    await this.#keep(name, grant).catch((error: unknown) => {
      const json = JSON.stringify(grant);
      secrets.give(name, LOGIN_SECRET, json);
      storeLater(`Renewed the login to ${name}`, error, async () => {
        if (secrets.get(name, LOGIN_SECRET) === json) await this.#keep(name, grant);
      });
    });
  }

  #kept(name: string): Grant | undefined {
    const json = this.#deps.secrets.get(name, LOGIN_SECRET);
    return json === undefined ? undefined : JSON.parse(json);
  }

  #keep(name: string, grant: Grant): Promise<void> {
    return this.#deps.secrets.keep(name, LOGIN_SECRET, JSON.stringify(grant));
  }
}

/** The server's URL and headers, with their secrets filled in as the adapter does. */
function serverOf(plugin: Plugin): { url: string; headers: Record<string, string> } {
  const manifest = plugin.readManifest();
  const { url, headers = {} } = mountIn(manifest.env) ?? {};
  if (!url)
    throw invalidRequest(`${plugin.name} is not an MCP server with a URL, so there is nothing to log in to`);
  const { secrets } = plugin.setup.settings(manifest);
  const fill = (text: string): string =>
    text.replace(/\$\{secret:([^}]+)\}/g, (_, key: string) => {
      if (Object.hasOwn(secrets, key)) return String(secrets[key]);
      throw brokerError("SECRET_MISSING", `The secret ${key} of ${plugin.name} is not set`);
    });
  const filled = Object.entries(headers).map(([header, text]) => [header, fill(text)]);
  return { url: fill(url), headers: Object.fromEntries(filled) };
}

function canRenew({ tokens, redirectUrl }: Grant): boolean {
  return !redirectUrl || tokens?.refresh_token !== undefined;
}

function isDue(grant: Grant, rejected: string | undefined): boolean {
  const { tokens, issuedAtMs = 0 } = grant;
  if (!tokens) return false;
  if (tokens.access_token === rejected) return true;
  const expiryMs = expiryOf(grant);
  return Date.now() >= expiryMs - (canRenew(grant) ? Math.min(MARGIN_MS, (expiryMs - issuedAtMs) / 2) : 0);
}

function expiryOf({ tokens, issuedAtMs = 0 }: Grant): number {
  return issuedAtMs + (tokens?.expires_in || Infinity) * 1000;
}

function failingAs(name: string, hint = ""): (error: unknown) => never {
  return (error) => {
    if (error instanceof TenonError) throw error;
    throw brokerError("LOGIN_FAILED", `The login to ${name} failed: ${explain(error)}${hint}`);
  };
}

/** fetch says no more than "fetch failed", and a server's refusal may be a whole page. */
function explain(error: unknown): string {
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  return (messageOf(error) + cause).slice(0, MAX_QUOTED_LENGTH);
}
