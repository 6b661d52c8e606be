import { create } from "@bufbuild/protobuf";
import { type Progress, ToolExecutionContextSchema } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import { deferred } from "../../../base/waiting.js";
import type { Answer, Request } from "../../../plugins/runtime/link.js";
import { newCaller } from "../../../policy/access/caller.js";
import { OPERATOR } from "../../../policy/access/principal.js";
import { OpenCall } from "../../../tools/open-call.js";
import type { Example } from "./examples.js";
import type { Probe, Reply, Stray } from "./probe.js";

/** All that a plugin sent for one call. A caller would see only a part of it. */
export interface CallRecord {
  readonly example: Example;
  readonly reply: Reply;
  readonly progress: readonly Progress[];
  readonly sentCommandOutput: boolean;
  /** What came under no open request's id, during the call or just after it. */
  readonly strays: readonly Stray[];
  /** The time from the cancel to the final answer, if the call was cancelled. */
  readonly msAfterCancel: number | undefined;
}

/** A tool may report in a tight loop, and its first reports show how it counts. */
const MAX_PROGRESS_KEPT = 10_000;

/** Calls a tool as the operator would, on the active stack. The broker's services work for the call as for any. */
export async function callExample(
  probe: Probe,
  example: Example,
  { cancelAt }: { cancelAt?: "start" | "progress" } = {},
): Promise<CallRecord> {
  await probe.offerTools();
  const { tool, inputJson } = example;
  const { launch, plugin, requests } = probe;
  const { activeStackId: stackId, services } = plugin.setup.context(launch.plan.manifest);
  const timeoutMs = Math.min(probe.timeoutMs, tool.definition.timeoutMs ?? Infinity);
  const answered = deferred<Answer | TenonError>();
  const progress: Progress[] = [];
  let sentCommandOutput = false;
  let cancelledAt: number | undefined;
  let isLate = false;

  const call = new OpenCall(tool.id, { caller: newCaller(OPERATOR), stackId, timeoutMs }, ({ reason }) => {
    if (reason === "CANCELLED") cancelledAt = performance.now();
    else isLate = true;
  });
  const update = (answer: Answer): void => {
    if (answer.case !== "progress") sentCommandOutput = true;
    else if (progress.length < MAX_PROGRESS_KEPT) progress.push(answer.value);
    if (cancelAt === "progress") call.cancel();
  };
  const execute = (callId: string): Request => {
    requests.callStarted(callId, tool.id);
    const given = { callId, caller: OPERATOR.id, stackId, timeoutMs, services };
    const context = create(ToolExecutionContextSchema, given);
    const value = { name: tool.definition.name, namespace: tool.registeredNamespace, inputJson, context };
    return { case: "execute", value };
  };
  const run = (_session: unknown, release: () => void): void => {
    const settle = (outcome: Answer | TenonError): void => {
      call.finish();
      requests.callEnded();
      release();
      answered.resolve(outcome);
    };
    const id = launch.link.request({ call, update, settle }, Infinity, execute);
    call.onAbandoned = () => {
      requests.callCancelled();
      launch.link.cancel(id);
    };
  };

  await probe.takeStrays({ wait: false });
  plugin.gate.enter({ call, tool, bytes: 0, run });
  if (cancelAt === "start") call.cancel();
  try {
    const outcome = await probe.replyFrom(answered.promise);
    const msAfterCancel = cancelledAt === undefined ? undefined : performance.now() - cancelledAt;
    // Whatever it answers once its deadline has passed reaches no caller.
    const reply: Reply = isLate
      ? { kind: "silence", how: `it gave no answer within ${timeoutMs} ms` }
      : outcome;
    return { example, reply, progress, sentCommandOutput, msAfterCancel, strays: await probe.takeStrays() };
  } finally {
    call.cancel();
    requests.stopJudging();
  }
}
