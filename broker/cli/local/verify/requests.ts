import { messageOf } from "#sdk/errors";
import type { RequestWatcher } from "../../../api/request-watcher.js";
import { hasReason } from "../../../base/errors.js";
import type { Link } from "../../../plugins/runtime/link.js";
import { type Finding, fault, warning } from "./findings.js";

/** A stream that outlives any call names none, and the calls on it name their own. */
const LONG_LIVED = ["Attach", "Pipeline", "WatchTools"];

/** Judges what one process asks of the broker from the start of a call until just after its answer. */
export class RequestJudge implements RequestWatcher {
  readonly #link: Link;
  readonly #report: (finding: Finding) => void;
  /** A request may cross the cancel of its call, through no fault of the plugin. */
  readonly #cancelled = new Set<string>();
  #call: { readonly id: string; readonly toolId: string; isOpen: boolean } | undefined;

  constructor(link: Link, report: (finding: Finding) => void) {
    this.#link = link;
    this.#report = report;
  }

  callStarted(id: string, toolId: string): void {
    this.#call = { id, toolId, isOpen: true };
  }

  callCancelled(): void {
    if (this.#call) this.#cancelled.add(this.#call.id);
    this.callEnded();
  }

  callEnded(): void {
    if (this.#call) this.#call.isOpen = false;
  }

  stopJudging(): void {
    this.#call = undefined;
  }

  started(rpc: string, callId: string | undefined): void {
    const call = this.#call;
    if (!call) return;
    if (!callId) {
      if (!call.isOpen || LONG_LIVED.includes(rpc)) return;
      // Background work rightly names no call, and cannot be told from a mistake.
      this.#report(
        warning(
          `During a call of ${call.toolId}, it sent ${rpc} without tenon-call`,
          "Unless that is background work, send the call's context.call_id as tenon-call, so that the request has the call's stack, deadline and cancellation.",
        ),
      );
    } else if (!this.#link.callFor(callId) && !this.#cancelled.has(callId)) {
      this.#report(
        fault(
          `For ${call.toolId}, it sent ${rpc} with a tenon-call that names no open call`,
          "Use each call's own context.call_id, and wait for its requests before you answer. Background work sends no tenon-call.",
        ),
      );
    }
  }

  failed(rpc: string, error: unknown): void {
    if (!this.#call || !hasReason(error, "PERMISSION_MISSING")) return;
    this.#report(
      fault(
        `For ${this.#call.toolId}, its ${rpc} was refused: ${messageOf(error)}`,
        "Add that permission to permissions in plugin.yaml, or leave the request out.",
      ),
    );
  }
}
