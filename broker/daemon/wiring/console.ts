import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONSOLE_PATH } from "../../api/console/path.js";
import type { HttpListener } from "../../api/http/listener.js";
import type { Implementation } from "../../api/service.js";
import { brokerError, hasReason } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { Sequence } from "../../base/waiting.js";
import { consoleHandler } from "./http.js";
import type { Deps } from "./services.js";

/** What lets an open page go on after a restart. It lies in run/, which no backup holds. */
interface Remembered {
  readonly port: number;
  readonly key: string;
}

const HOST = "127.0.0.1";

/** The console's own listener on loopback. It opens for the first link, and at a start only if it has sessions. */
export class LoopbackConsole {
  readonly #deps: Deps;
  readonly #services: () => readonly Implementation[];
  readonly #file: string;
  readonly #steps = new Sequence();
  #listener: HttpListener | undefined;
  #isClosed = false;

  constructor(deps: Deps, services: () => readonly Implementation[]) {
    this.#deps = deps;
    this.#services = services;
    this.#file = join(deps.home.runDir, "console.json");
  }

  /** Gives the page's URL. */
  serve(): Promise<string> {
    return this.#steps.run(async () => {
      if (this.#isClosed) throw brokerError("BROKER_STOPPING", "The broker is stopping");
      this.#listener ??= (await this.#listenAsBefore()) ?? (await this.#listenAnew());
      return `${this.#listener.url}${CONSOLE_PATH}/`;
    });
  }

  /** It never fails, since the daemon is of use without its console. */
  resume(): Promise<void> {
    const { consoleSessions, log } = this.#deps;
    return this.#steps
      .run(async () => {
        const before = this.#remembered();
        if (before && consoleSessions.hasAnyAt(before.key)) this.#listener ??= await this.#listenAsBefore();
      })
      .catch((err: unknown) => log.warn({ err }, "console_not_resumed"));
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#steps.run(async () => this.#listener?.close());
  }

  async #listenAsBefore(): Promise<HttpListener | undefined> {
    const before = this.#remembered();
    if (!before) return undefined;
    try {
      return await this.#listen(before);
    } catch (error) {
      if (!hasReason(error, "CANNOT_LISTEN")) throw error;
      // Whoever has the port has the page's origin, and may have been sent its secrets.
      rmSync(this.#file, { force: true });
      const ended = await this.#deps.consoleSessions.endAllAt(before.key);
      this.#deps.log.warn({ port: before.port, ended }, "console_port_taken");
      return undefined;
    }
  }

  async #listenAnew(): Promise<HttpListener> {
    const key = randomBytes(32).toString("base64url");
    const listener = await this.#listen({ port: 0, key });
    try {
      const remembered: Remembered = { port: Number(new URL(listener.url).port), key };
      writeFileSync(this.#file, JSON.stringify(remembered), { mode: 0o600 });
    } catch (err) {
      this.#deps.log.warn({ err }, "console_port_not_saved");
    }
    return listener;
  }

  async #listen({ port, key }: Remembered): Promise<HttpListener> {
    const { log } = this.#deps;
    const { listenOnHttp } = await import("../../api/http/listener.js");
    const plan = { endpoint: { host: HOST, port }, tls: undefined, anonymous: false };
    const handle = await consoleHandler(plan, this.#deps, this.#services(), key);
    const listener = await listenOnHttp(handle, {
      ...plan,
      renewals: new Listeners(),
      what: "The console",
      log,
    });
    listener.setServing();
    log.info({ url: listener.url }, "console_listening");
    return listener;
  }

  #remembered(): Remembered | undefined {
    try {
      const { port, key } = JSON.parse(readFileSync(this.#file, "utf8"));
      return Number.isInteger(port) && typeof key === "string" ? { port, key } : undefined;
    } catch {
      // A file that is missing or damaged costs only the sessions.
      return undefined;
    }
  }
}
