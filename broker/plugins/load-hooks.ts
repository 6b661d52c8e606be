import { Code, messageOf, type TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import { parseExact, stringifyExact } from "../base/json/exact.js";
import type { MissingPart, PluginAnswer } from "../knowledge/memory/load/sections.js";
import type { Caller } from "../policy/access/caller.js";
import type { Trust } from "../policy/trust/trust.js";
import { OpenCall } from "../tools/open-call.js";
import type { Catalog } from "./catalog.js";
import type { Plugin } from "./plugin.js";
import { checkPart, MAX_PART_LENGTH } from "./status.js";

/** No tool's id or command's label is spelled like this. */
const LABEL = "The OnLoad hook";
const MAX_MESSAGE_LENGTH = 500;

/** Asks the active plugins what they add to working memory. */
export class LoadHooks {
  readonly #catalog: Catalog;
  readonly #trust: Trust;
  readonly #limits: Limits;

  constructor(catalog: Catalog, trust: Trust, limits: Limits) {
    this.#catalog = catalog;
    this.#trust = trust;
    this.#limits = limits;
  }

  /** Asks them all at once. A plugin that has nothing to add gives no answer. */
  async ask(
    caller: Caller,
    stackId: string | undefined,
    ownJson: () => Promise<string>,
  ): Promise<PluginAnswer[]> {
    const active = this.#catalog.all().filter(({ supervisor }) => supervisor.session);
    const loadJson = active.some((plugin) => !this.#refusal(plugin, caller)) ? await ownJson() : "";
    const answers = await Promise.all(
      // One may have fallen idle meanwhile, and a hook starts no plugin.
      active
        .filter(({ supervisor }) => !supervisor.idle)
        .map((plugin) => this.#refusal(plugin, caller) ?? this.#askOne(plugin, caller, stackId, loadJson)),
    );
    return answers.filter((answer) => answer !== undefined);
  }

  #refusal(plugin: Plugin, caller: Caller): MissingPart | undefined {
    if (this.#trust.distrustedSources().includes(plugin.principalId)) {
      return missing(plugin, "distrusted", "It is trusted too little to add to memory");
    }
    if (mayStemFromHook(caller)) {
      return missing(plugin, "nested", "A plugin's load asks the plugins only for a tool call or a command");
    }
    if (plugin.supervisor.sessions.some(({ watchdog }) => watchdog.awaitsLateHook)) {
      return missing(plugin, "late", "It has yet to answer an earlier OnLoad");
    }
    return undefined;
  }

  #askOne(
    plugin: Plugin,
    caller: Caller,
    stackId: string | undefined,
    loadJson: string,
  ): Promise<PluginAnswer | undefined> {
    const timeout = { timeoutMs: this.#limits.hookTimeoutMs, timeoutKey: "limits.hook_timeout" };
    const origin = { caller, stackId, ...timeout };
    return new Promise((resolve) => {
      const call = new OpenCall(LABEL, origin, (error) => resolve(failed(plugin, error)));
      const answered = (json: string): void => {
        if (call.finish()) resolve(this.#checked(plugin, json));
      };
      // It takes a slot like a call, so that max_concurrency holds and a reload waits for it.
      plugin.gate.enter({
        call,
        bytes: 0,
        run(session, release) {
          const mayRead = session.launch.plan.permissions.includes("memory.read");
          session.onLoad({ call, loadJson: mayRead ? loadJson : "", answered }, release);
        },
      });
    });
  }

  #checked(plugin: Plugin, answer: string): PluginAnswer | undefined {
    if (answer.length > MAX_PART_LENGTH) {
      return missing(plugin, "too_large", `Its answer is longer than ${MAX_PART_LENGTH} characters`);
    }
    try {
      const { secrets } = plugin.setup;
      const compact = stringifyExact(parseExact(checkPart(secrets.redactJson(answer), this.#limits)));
      return compact === "{}" ? undefined : { plugin: plugin.name, json: compact };
    } catch (error) {
      return missing(plugin, "malformed", messageOf(error));
    }
  }
}

/** Asking again could then go on for ever. Without a call, there is no telling what a plugin's load is for. */
function mayStemFromHook({ principal, parent }: Caller): boolean {
  for (let call = parent; call instanceof OpenCall; call = call.parent) if (call.label === LABEL) return true;
  return principal.kind === "plugin" && !parent;
}

function failed(plugin: Plugin, { code, reason, message }: TenonError): MissingPart | undefined {
  if (code === Code.Unimplemented) return undefined;
  return missing(plugin, reason === "DEADLINE_EXCEEDED" ? "late" : "failed", message);
}

function missing({ name, setup }: Plugin, reason: MissingPart["reason"], message: string): MissingPart {
  return { plugin: name, reason, message: setup.secrets.redact(message).slice(0, MAX_MESSAGE_LENGTH) };
}
