import { TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import { CALL_PREFIX, type Permission } from "../base/names.js";
import { andThen } from "../base/waiting.js";
import { type Caller, isApprover } from "./access/caller.js";
import { missingPermission, OPERATOR } from "./access/principal.js";
import type { RateLimits } from "./access/rate-limits.js";
import { denial, type RuledCall, type RuledTool, type Rules } from "./rules/rules.js";
import { GENERAL, type Trust } from "./trust/trust.js";

/**
 * What a caller must have or be. Of a list of permissions, any one will do. "dispatch" opens the way to
 * tool calls, each of which is admitted by itself, and `{ tool }` is one such call.
 */
export type Need =
  | Permission
  | readonly [Permission, ...Permission[]]
  | { readonly tool: string }
  | "anyone"
  | "approver"
  | "dispatch"
  | "operator"
  | "plugin";

export interface AdmissionRequest {
  readonly caller: Caller;
  readonly needs: Need;
  /** The tool that is called, if this broker has it. */
  readonly tool?: RuledTool | undefined;
  /** Over its sender's rate, a "counted" request is refused and a paced one is held. A "free" one was paid for earlier. */
  readonly rate: "counted" | "free" | { readonly pacedUntil: AbortSignal };
  /** Throws if the input is bad. It holds the request if the check is made in a worker thread. */
  checkInput?(): Promise<void> | undefined;
  /** For a tool call, what the rules judge it by. They leave their verdict in it. */
  readonly call?: RuledCall | undefined;
  /** Settles once a person has approved the call. Without it, a call that needs that passes, to be asked for later. */
  ask?(): Promise<void>;
}

/** A step allows by returning, refuses by throwing, and holds by giving a promise. */
type Step = (request: AdmissionRequest) => Promise<void> | undefined;

const MAX_QUOTED_LENGTH = 200;

/** The one way in. Every request passes these steps, whichever transport or queue brought it. */
export class Admission {
  readonly #trust: Trust;
  readonly #steps: readonly Step[];

  constructor(trust: Trust, rates: RateLimits, rules?: Rules) {
    this.#trust = trust;
    this.#steps = [
      (request) => this.#checkStanding(request),
      // This comes before all that is about the tool, so that no answer tells of tools that the caller may not use.
      checkPermission,
      ({ caller, tool }) => refuseDistrusted(tool && this.#distrust(caller, tool)),
      ({ caller, rate }) => {
        if (rate === "counted") rates.spend(caller.senderId);
        return typeof rate === "object" ? rates.pace(caller.senderId, rate.pacedUntil) : undefined;
      },
      (request) => request.checkInput?.(),
      (request) => rules && applyRules(rules, request),
    ];
  }

  /** Throws a refusal. It gives a promise only if a step holds the request, so the usual path makes none. */
  admit(request: AdmissionRequest, firstStep = 0): Promise<void> | undefined {
    for (let index = firstStep; index < this.#steps.length; index++) {
      const hold = this.#steps[index]?.(request);
      if (hold) return hold.then(() => this.admit(request, index + 1));
    }
    return undefined;
  }

  /** Whether permission and trust would let the call through, which decides what a caller sees listed. */
  mayCall(caller: Caller, tool: RuledTool): boolean {
    return (
      caller.principal.permissions.mayCall(tool.id) && !this.#blocked(caller) && !this.#distrust(caller, tool)
    );
  }

  /** Calls the listener when `mayCall` may have changed its mind. Gives the function that stops it. */
  onChange(listener: () => void): () => void {
    return this.#trust.onChange(listener);
  }

  #checkStanding({ caller, needs }: AdmissionRequest): undefined {
    caller.revoked?.throwIfAborted();
    // A plugin that is stopped must stay attached, and a stream of calls answers for each call.
    if (needs !== "plugin" && needs !== "dispatch") refuseDistrusted(this.#blocked(caller));
  }

  readonly #isBlocked = (id: string): boolean => this.#trust.scoreOf(id, GENERAL) === 0;

  /** A general trust of 0 stops a principal, and all that others do for it. */
  #blocked({ principal, senderId, onBehalfOf }: Caller): string | undefined {
    const isBlocked = this.#isBlocked;
    if (isBlocked(principal.id)) return `${principal.id} may do nothing while the trust in it is 0`;
    const other = isBlocked(senderId) ? senderId : onBehalfOf.find(isBlocked);
    return other && `Nothing is done for or through ${other} while the trust in it is 0`;
  }

  #distrust({ principal }: Caller, { id, provider, definition }: RuledTool): string | undefined {
    if (this.#isBlocked(provider.principalId)) {
      return `${provider.principalId} gets no calls while the trust in it is 0`;
    }
    if (!definition.minTrust) return undefined;
    const score = this.#trust.scoreFor(principal, definition.namespace);
    if (score >= definition.minTrust) return undefined;
    return `${id} needs a trust of ${definition.minTrust} in ${definition.namespace}, and ${principal.id} has ${score}`;
  }
}

function refuseDistrusted(why: string | undefined): undefined {
  if (why) throw brokerError("TRUST_TOO_LOW", why);
}

function applyRules(rules: Rules, { caller, tool, call, ask }: AdmissionRequest): Promise<void> | undefined {
  if (!call || !tool || (rules.isEmpty && !call.wasHeld)) return undefined;
  const judge = (): Promise<void> | undefined =>
    andThen(rules.decide(caller, tool, call), (verdict): undefined => {
      call.verdict = verdict;
      if (verdict?.decision === "deny") throw denial(tool.id, verdict);
    });
  // One that was held has to hear of a denial, even if its rule is gone. The rules may change during the wait too.
  const askIfNeeded = (): Promise<void> | undefined =>
    call.verdict?.decision === "ask" || call.wasHeld ? ask?.().then(judge).then(askIfUnanswered) : undefined;
  const askIfUnanswered = (): Promise<void> | undefined =>
    call.verdict?.decision === "ask" && !call.approval ? askIfNeeded() : undefined;
  const judging = judge();
  return judging ? judging.then(askIfNeeded) : askIfNeeded();
}

/** Whether the step of permission alone would let the caller through. */
export function isPermitted(caller: Caller, needs: Need): boolean {
  try {
    checkPermission({ caller, needs });
    return true;
  } catch (error) {
    if (error instanceof TenonError) return false;
    throw error;
  }
}

function checkPermission({ caller, needs }: Pick<AdmissionRequest, "caller" | "needs">): undefined {
  const { principal, senderId } = caller;
  const { permissions } = principal;
  if (needs === "anyone") return;
  if (needs === "approver") {
    if (isApprover(caller)) return;
    throw brokerError(
      "PERMISSION_MISSING",
      `Only the operator, or a token with the permission approve, may do this, and ${senderId} is neither`,
    );
  }
  if (needs === "operator" || needs === "plugin") {
    // A caller lends its permissions to a plugin that acts for it, but never the operator's power to administer.
    if (needs === "operator" ? senderId === OPERATOR.id : senderId.startsWith("plugin:")) return;
    const who = needs === "plugin" ? "a plugin" : "the operator";
    throw brokerError("PERMISSION_MISSING", `Only ${who} may do this, and ${senderId} is not`);
  }
  if (needs === "dispatch") {
    // Each call of a plugin that acts as its caller may have another caller's rights.
    if (permissions.actsAsCaller || senderId !== principal.id || permissions.has("tools.call")) return;
    throw missingPermission(principal, "tools.call");
  }
  if (typeof needs === "object" && "tool" in needs) {
    if (permissions.mayCall(needs.tool)) return;
    throw missingPermission(principal, CALL_PREFIX + needs.tool.slice(0, MAX_QUOTED_LENGTH));
  }
  const choices = typeof needs === "string" ? ([needs] as const) : needs;
  if (!choices.some((permission) => permissions.has(permission)))
    throw missingPermission(principal, choices[0]);
}
