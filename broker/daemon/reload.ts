import { isDeepStrictEqual } from "node:util";
import { messageOf } from "#sdk/errors";
import type { Changes } from "../base/config/changes.js";
import { Config } from "../base/config/config.js";
import { type TlsIdentity, tlsFor } from "../base/network/endpoint.js";
import { Sequence } from "../base/waiting.js";
import { checkPlugins, LAUNCH_KEYS, reconfigurePlugins } from "../plugins/reconfigure.js";
import { compileRules } from "../policy/rules/rules.js";
import { Keys } from "../policy/secrets/keys.js";
import type { Base } from "./wiring/base.js";
import type { Data } from "./wiring/data.js";
import { type ListenFlags, planListeners } from "./wiring/plans.js";
import type { Plugins } from "./wiring/plugins.js";
import type { Work } from "./wiring/work.js";

type Deps = Base & Data & Plugins & Work;

interface Reloaded {
  readonly applied: string[];
  readonly needRestart: string[];
  readonly failures: string[];
}

/** Applies config.yaml to the running daemon. */
export class Reloader {
  readonly #deps: Deps;
  readonly #flags: ListenFlags;
  readonly #reloads = new Sequence();
  /** Keys for all plugins, which some plugin may not have taken. */
  #unfinished: string[] = [];
  #identity: TlsIdentity | undefined;

  constructor(deps: Deps, flags: ListenFlags) {
    this.#flags = flags;
    this.#deps = deps;
    try {
      this.#identity = identityOf(deps.config);
    } catch {
      // No listener uses it, or the daemon would not have started.
    }
  }

  reload(): Promise<Reloaded> {
    return this.#reloads.run(() => this.#reload());
  }

  /** The keys that differ from what is in force, and what to tell the operator of them. */
  pending(): { keys: string[]; warnings: string[] } {
    try {
      const { needReload, needRestart } = this.#read();
      const warn = (keys: string[], command: string): string[] =>
        keys.length > 0
          ? [`config.yaml has changes that are not applied until "tenon ${command}": ${keys.join(", ")}`]
          : [];
      return {
        keys: [...needReload, ...needRestart],
        warnings: [...warn(needReload, "reload"), ...warn(needRestart, "restart")],
      };
    } catch (error) {
      return { keys: [], warnings: [`config.yaml cannot be applied as it is now: ${messageOf(error)}`] };
    }
  }

  /** Throws if the file is bad. A certificate that was renewed in its old file counts as a change of `tls`. */
  #read(): Changes & { next: Config; identity: TlsIdentity | undefined } {
    const { home, config, secrets } = this.#deps;
    const next = Config.load(home, "");
    const { needReload: changed, needRestart } = config.changesTo(next);
    const needReload = [...new Set([...changed, ...this.#unfinished])];
    if (changed.includes("secret_key")) secrets.checkKeys(new Keys(home, next));
    planListeners(this.#flags, next);
    const identity = identityOf(next);
    if (needRestart.includes("tls")) return { needReload, needRestart, next, identity: this.#identity };
    if (!needReload.includes("tls") && !isDeepStrictEqual(identity, this.#identity)) needReload.push("tls");
    return { needReload, needRestart, next, identity };
  }

  async #reload(): Promise<Reloaded> {
    const { config, host, log, rates, registry, renewals, chats, vectors } = this.#deps;
    const { needReload: changed, needRestart, next, identity } = this.#read();
    checkPlugins(host, next, changed);
    const compiled = await compileRules(next.rules);

    const embedding = embeddingOf(config);
    config.adopt(next);
    const embedderChanged = isDeepStrictEqual(embedding, embeddingOf(config))
      ? undefined
      : vectors.followModel();
    this.#deps.rules.use(compiled);
    log.level = config.logLevel;
    rates.refresh();
    chats.offer();
    if (changed.includes("aliases")) registry.renamings.emit();
    if (identity && changed.includes("tls")) renewals.emit(identity);
    this.#identity = identity;
    await embedderChanged;
    const failures = await reconfigurePlugins(host, config, changed);

    this.#unfinished = failures.length > 0 ? changed.filter((key) => LAUNCH_KEYS.includes(key)) : [];
    const left = [...config.changesTo(next).needReload, ...this.#unfinished];
    const result = { applied: changed.filter((key) => !left.includes(key)), needRestart, failures };
    log.info(result, "config_reloaded");
    return result;
  }
}

function identityOf({ tls }: Config): TlsIdentity | undefined {
  return tlsFor({ host: "localhost", port: 0 }, tls);
}

/** The settings that decide which vector a text gets. */
function embeddingOf({ llm }: Config): unknown {
  return [llm.embedding, llm.localEmbedding, llm.embeddingPrefixes];
}
