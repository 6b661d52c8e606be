import type { ServerResponse } from "node:http";
import type { Limits } from "../../base/config/limits.js";
import { hasReason, tooLarge } from "../../base/errors.js";
import { isSigned } from "../../jobs/triggers/signatures.js";
import type { Triggers } from "../../jobs/triggers/triggers.js";
import { newCaller } from "../../policy/access/caller.js";
import { triggerPrincipal } from "../../policy/access/principal.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import { refusedRpc } from "../audited.js";
import type { Turns } from "../turns.js";
import { readBody } from "./body.js";
import type { Intake } from "./intake.js";
import { sendJson } from "./json-answers.js";

export interface WebhookDeps {
  readonly triggers: Triggers;
  readonly refusals: Refusals;
  readonly limits: Limits;
  readonly turns: Turns;
}

const ACTION = "Webhook";
/** A signature can be checked only once the whole body is here, so anyone can have this much read. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** Until then all senders share one account of open requests and memory. */
const UNVERIFIED = { principal: triggerPrincipal("*") };

/** POST /hooks/NAME. */
export async function serveWebhook(
  name: string,
  response: ServerResponse,
  intake: Intake,
  deps: WebhookDeps,
): Promise<void> {
  const { triggers, refusals, limits, turns } = deps;
  const { headers } = response.req;
  const { request, peer } = await intake.take(ACTION, response, isSigned(headers) ? UNVERIFIED : undefined);
  const caller = request.identity === UNVERIFIED ? undefined : newCaller(request.identity.principal);
  try {
    const maxBytes = Math.min(MAX_BODY_BYTES, limits.maxPayloadBytes);
    const body = await readBody(response.req, maxBytes, (bytes) => request.reserve(bytes)).catch(
      (error: unknown) => {
        throw hasReason(error, "PAYLOAD_TOO_LARGE")
          ? tooLarge(`A webhook's body may have ${maxBytes} bytes`)
          : error;
      },
    );
    await turns.wait(request.identity.principal.id);
    request.beginHandling(body.length);
    const { webhooks } = await triggers.engine();
    const runId = await (caller
      ? webhooks.withToken(caller, name, { body, headers })
      : webhooks.signed(name, { body, headers }));
    sendJson(response, runId ? 202 : 200, Buffer.from(JSON.stringify({ run_id: runId ?? null })));
  } catch (error) {
    refusals.notice(error, refusedRpc(ACTION, undefined, caller, peer));
    throw error;
  } finally {
    request.handled();
  }
}
