import { ok } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { AdminService } from "#gen/admin";
import type { Stub } from "#sdk/wire/channel";
import type { Random } from "./random.js";

export const PLUGINS = ["ts", "py"];
const KINDS = ["SIGKILL", "SIGSTOP", "SIGSTOP, then SIGCONT", "reload"] as const;
type Kind = (typeof KINDS)[number];

/** Each plugin's turn comes every other time, which stays below five crashes in a minute. */
const CALM_MS = 7000;
const PAUSE_MS = 1000;
const RECOVERY_LIMIT_MS = 60_000;

/** Harms the daemon's plugins, one at a time, and sees that each comes back. */
export class Faults {
  /** For each kind, the time from each fault until the plugin was active again. */
  readonly recoveriesMs = new Map<Kind, number[]>(KINDS.map((kind) => [kind, []]));
  readonly #admin: Stub<typeof AdminService>;
  #harmfulUntil = 0;

  constructor(admin: Stub<typeof AdminService>) {
    this.#admin = admin;
  }

  /** Whether a fault that may fail a call has been at work since `time`. A reload must fail none. */
  harmedSince(time: number): boolean {
    return this.#harmfulUntil >= time;
  }

  async run(random: Random, until: number): Promise<void> {
    const decks = new Map(PLUGINS.map((name) => [name, [] as Kind[]]));
    for (;;) {
      for (const [name, deck] of decks) {
        if (performance.now() + 2 * CALM_MS > until) return;
        await sleep(CALM_MS);
        if (deck.length === 0) deck.push(...KINDS);
        const [kind = "reload"] = deck.splice(random.below(deck.length), 1);
        const start = performance.now();
        await (kind === "reload" ? this.#reload(name) : this.#signal(name, kind));
        this.recoveriesMs.get(kind)?.push(performance.now() - start);
      }
    }
  }

  async #reload(name: string): Promise<void> {
    const old = await this.#activePid(name);
    for await (const _ of this.#admin.reloadPlugin({ name }));
    await this.#activePid(name, old);
  }

  async #signal(name: string, kind: Kind): Promise<void> {
    const pid = await this.#activePid(name);
    this.#harmfulUntil = Number.POSITIVE_INFINITY;
    process.kill(pid, kind === "SIGKILL" ? "SIGKILL" : "SIGSTOP");
    if (kind === "SIGSTOP, then SIGCONT") {
      await sleep(PAUSE_MS);
      process.kill(pid, "SIGCONT");
    } else await this.#activePid(name, pid);
    this.#harmfulUntil = performance.now();
  }

  async #activePid(name: string, replaced?: number): Promise<number> {
    for (const deadline = performance.now() + RECOVERY_LIMIT_MS; ; await sleep(100)) {
      const plugin = (await this.#admin.listPlugins({})).plugins.find((plugin) => plugin.name === name);
      if (plugin?.state === "active" && plugin.pid && plugin.pid !== replaced) return plugin.pid;
      ok(performance.now() < deadline, `${name} did not recover. It is ${plugin?.state}: ${plugin?.reason}`);
    }
  }
}
