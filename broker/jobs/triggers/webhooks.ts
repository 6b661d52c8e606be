import { createHash, randomUUID } from "node:crypto";
import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import { type Caller, newCaller, originOf } from "../../policy/access/caller.js";
import { triggerPrincipal } from "../../policy/access/principal.js";
import type { Admission } from "../../policy/admission.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import { TOOL_PREFIX } from "../workflows/format.js";
import type { Library } from "../workflows/library.js";
import { COMPACT_INPUTS } from "../workflows/run-input.js";
import { type Armed, armedOf } from "./armed.js";
import { eventValue, type Firer, type Occasion } from "./firer.js";
import { badSignature, type Delivery, verify } from "./signatures.js";

export interface WebhooksDeps {
  readonly library: Library;
  readonly secrets: Secrets;
  readonly admission: Admission;
  readonly workers: WorkerPool;
  readonly firer: Firer;
}

/** Senders try again for days, and GitHub lets a person do so. */
const REMEMBERED_MS = 30 * 86_400_000;
const ID_HEADERS = ["idempotency-key", "webhook-id", "x-github-delivery"];
/** An input made of these would store what lets its reader in. */
const WITHHELD_HEADERS = /authorization|cookie|signature|token/;

/** Turns a request into a run. Each method gives the run's id, or undefined if the trigger's `if` is false. */
export class Webhooks {
  readonly #deps: WebhooksDeps;

  constructor(deps: WebhooksDeps) {
    this.#deps = deps;
  }

  async signed(name: string, delivery: Delivery): Promise<string | undefined> {
    const { admission } = this.#deps;
    const trigger = await this.#find(name);
    const secret = trigger && this.#secretOf(trigger);
    if (!trigger || !secret) throw badSignature();
    const id = verify(delivery, secret);
    admission.admit({ caller: newCaller(triggerPrincipal(name)), needs: "anyone", rate: "counted" });
    return this.#deliver(trigger, delivery, { id });
  }

  /** The token's client is the source, as it would be of an event. */
  async withToken(caller: Caller, name: string, delivery: Delivery): Promise<string | undefined> {
    this.#deps.admission.admit({ caller, needs: { tool: TOOL_PREFIX + name }, rate: "counted" });
    const trigger = await this.#find(name);
    if (!trigger) throw brokerError("TRIGGER_NOT_FOUND", "No workflow of that name has a webhook");
    const given = ID_HEADERS.map((header) => delivery.headers[header]).find(Boolean);
    const id = `${caller.principal.id} ${given ?? randomUUID()}`;
    return this.#deliver(trigger, delivery, { id, origin: originOf(caller), stackIds: caller.stackIds });
  }

  async #find(name: string): Promise<Armed | undefined> {
    const { library } = this.#deps;
    // Another broker may have added or paused it a moment ago.
    await library.catchUp();
    const workflow = library.find(name);
    return workflow && armedOf(workflow).find(({ kind }) => kind === "webhook");
  }

  /** A stranger is not told why a kept secret cannot be read. `tenon status` tells the operator. */
  #secretOf({ workflow, entry }: Armed): string | undefined {
    try {
      return entry.webhook?.secret && this.#deps.secrets.get(workflow.tool.id, entry.webhook.secret);
    } catch {
      return undefined;
    }
  }

  async #deliver(
    trigger: Armed,
    delivery: Delivery,
    sent: Omit<Occasion, "event">,
  ): Promise<string | undefined> {
    const { firer } = this.#deps;
    if (trigger.isPaused)
      throw brokerError("TRIGGER_PAUSED", `The triggers of ${trigger.workflow.tool.id} are paused`);
    const source = sent.origin?.source ?? `trigger:${trigger.row.workflow}`;
    try {
      const headers = Object.entries(delivery.headers).filter(([name]) => !WITHHELD_HEADERS.test(name));
      const dataJson = `{"body":${await this.#bodyJson(delivery, source)},"headers":${JSON.stringify(Object.fromEntries(headers))}}`;
      const occasion = {
        ...sent,
        id: createHash("sha256").update(sent.id).digest("base64url"),
        event: eventValue(
          { type: "webhook", source, stack: trigger.entry.stack ?? null, time: new Date() },
          dataJson,
        ),
        rememberedMs: REMEMBERED_MS,
      };
      return (await firer.matches(trigger, occasion)) ? await firer.fire(trigger, occasion) : undefined;
    } catch (error) {
      await firer.noteProblem(trigger, error);
      throw error;
    }
  }

  /** JSON whatever its Content-Type, since `curl -d` sends another unless told. Any other body is a text. */
  async #bodyJson({ body, headers }: Delivery, owner: string): Promise<string> {
    const text = new TextDecoder().decode(body);
    try {
      return await this.#deps.workers.run(COMPACT_INPUTS, text, { owner });
    } catch (error) {
      if (error instanceof TenonError && error.reason === "PAYLOAD_TOO_LARGE") throw error;
      if (text === "" || !/json/i.test(String(headers["content-type"]))) return JSON.stringify(text);
      throw brokerError("INVALID_JSON", `The body is not JSON: ${messageOf(error)}`);
    }
  }
}
