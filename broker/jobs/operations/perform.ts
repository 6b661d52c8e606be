import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { ProgressSchema } from "#gen/tools";
import { Code } from "#sdk/errors";
import { asBrokerError, brokerError } from "../../base/errors.js";
import type { Tracing } from "../../base/tracing.js";
import { whenAborted } from "../../base/waiting.js";
import { cutShortBy } from "../../policy/access/credentials.js";
import type { Principal } from "../../policy/access/principal.js";
import type { Admission } from "../../policy/admission.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import { retryDuringOutage } from "../../store/outage.js";
import { fromColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { type Attempt, restoreCaller, spanOfAttempt } from "./attempt.js";
import type { OperationKind, RunningOperation } from "./kind.js";
import type { Queue } from "./queue.js";
import { readPayload } from "./reads.js";
import { progressColumn, type Row, toOperation } from "./row.js";
import { failIf, failOrRetry, hold, putBack, recover, succeed, type Transition } from "./transitions.js";

export interface PerformDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly queue: Queue;
  readonly log: Logger;
  readonly tracing?: Tracing | undefined;
  readonly admission: Admission;
  readonly refusals: Refusals;
  /** An owner's rights as they are now. It throws if the owner, or the token that it used, is gone. */
  principalOf(owner: string, tokenId: string | null): Principal;
  /** Another broker may have made an operation's token or stack since this one last heard. */
  catchUpOn?(tokenId: string | null, stackId: string | null): Promise<void>;
}

interface Started {
  readonly attempt: Attempt;
  readonly kind: OperationKind;
  readonly row: Row;
}

/** Does the work of an attempt that has started. It never throws: it gives the transition that records how it ended. */
export async function perform(
  { attempt, kind, row }: Started,
  deps: PerformDeps,
  isStopping: () => boolean,
): Promise<Transition> {
  const { signal } = attempt;
  const late = (): void => {
    const message = `${fromColumn(row.name)} did not finish within ${row.timeout_ms} ms`;
    attempt.abort(brokerError("DEADLINE_EXCEEDED", message, { mayHaveRun: true }));
  };
  const timer = row.timeout_ms === null ? undefined : setTimeout(late, row.timeout_ms);
  let release = (): void => {};
  const span = deps.tracing?.start(spanOfAttempt(row));
  try {
    const traceparent = span?.traceparent ?? row.traceparent;
    const operation = await retryDuringOutage(signal, () =>
      prepare({ attempt, kind, row: { ...row, traceparent } }, deps),
    );
    attempt.hasBegun = true;
    const { revoked } = operation.caller;
    if (revoked) release = whenAborted(revoked, () => attempt.abort(cutShortBy(revoked)));
    signal.throwIfAborted();
    const output = await kind.run(operation);
    if (isStopping()) signal.throwIfAborted();
    span?.end();
    attempt.outputLength = output.length;
    return succeed(output, progressColumn(attempt.progress));
  } catch (thrown) {
    const error = asBrokerError(signal.aborted ? signal.reason : thrown);
    if (error.reason === "APPROVAL_PENDING" && !error.mayHaveRun) {
      span?.end();
      return hold(
        JSON.parse(error.detailsJson).until,
        progressColumn(create(ProgressSchema, { message: error.message })),
      );
    }
    span?.end(error);
    if (isStopping()) return signal.aborted || error.mayHaveRun || kind.resumable ? recover : putBack;
    const principal = { id: row.owner, token: row.token_id === null ? undefined : { id: row.token_id } };
    deps.refusals.notice(error, {
      caller: { principal, senderId: row.owner },
      action: "RunOperation",
    });
    // A tool's plugin may be trusted again by the next attempt, but an owner that is refused was meant to stop.
    if (!attempt.hasBegun && error.code === Code.PermissionDenied) return failIf("running", error);
    if (error.reason === "BROKER_FAULT")
      deps.log.error({ err: thrown, operation: row.id }, "operation_fault");
    return failOrRetry(error, progressColumn(attempt.progress));
  } finally {
    clearTimeout(timer);
    release();
  }
}

/** Reads the input, and admits the owner as things are now. */
async function prepare({ attempt, kind, row }: Started, deps: PerformDeps): Promise<RunningOperation> {
  const { store, stacks, queue, admission, principalOf } = deps;
  const refusal = attempt.memory.refusal();
  if (refusal) throw refusal;
  const payload = await store.read((db) => readPayload(db, row), { principal: { id: row.owner } });
  await deps.catchUpOn?.(row.token_id, row.stack);
  const caller = restoreCaller(row, principalOf(row.owner, row.token_id), attempt);
  // It was counted when it was queued.
  await admission.admit({ caller, needs: kind.needs, rate: "free" });
  const operation = toOperation(row);
  return {
    ...payload,
    id: row.id,
    name: operation.name,
    stackId: stacks.resolve(caller, undefined),
    parentId: operation.parentId,
    priority: row.priority,
    attempt: row.attempts,
    timeoutMs: row.timeout_ms ?? undefined,
    wasHeld: Boolean(row.was_held),
    secrets: row.secrets ? JSON.parse(row.secrets) : undefined,
    caller,
    memory: attempt.memory,
    signal: attempt.signal,
    progress: (done, total, message = "") => {
      if (attempt.signal.aborted || attempt.isOver) return;
      attempt.progress = create(ProgressSchema, { done, total, message });
      queue.announce({ ...operation, progress: attempt.progress });
    },
  };
}
