import type { Progress } from "#gen/tools";
import { Code, messageOf } from "#sdk/errors";
import { checkOutput } from "../../../tools/payload.js";
import { type CallRecord, callExample } from "./call.js";
import { examplesOf } from "./examples.js";
import { type Finding, fault, warning } from "./findings.js";
import { type Check, describeReply, isAnswered, type Probe } from "./probe.js";

/** A tool that answers within this long may only have been finishing as the cancel came. */
const PROMPT_CANCEL_MS = 1000;
const ONE_ANSWER = "Give each execute exactly one final answer, under that request's id.";

/**
 * The checks that call tools, for one verification. They apply only if a tool has an example. `requestFindings`
 * gives what was found of the plugin's requests during the calls.
 */
export function callChecks(requestFindings: () => Finding[]): Record<string, Check> {
  const records: CallRecord[] = [];
  const ifCalled =
    (check: Check): Check =>
    async (probe, restart) =>
      records.length > 0 ? check(probe, restart) : undefined;

  return {
    async calls(first, restart) {
      const findings: Finding[] = [];
      let probe = first;
      let isUsable = true;
      for (const example of await examplesOf(probe)) {
        if (!isUsable) probe = await restart();
        const record = await callExample(probe, example);
        records.push(record);
        findings.push(...(await judgeAnswer(probe, record)));
        isUsable = isAnswered(record.reply);
      }
      return records.length > 0 ? findings : undefined;
    },

    progress: ifCalled(async () => records.flatMap(judgeProgress)),

    cancellation: ifCalled(async (first, restart) => {
      const findings: Finding[] = [];
      let probe = first;
      let isUsable = true;
      for (const { example, progress } of oneForEachTool(records)) {
        if (!isUsable) probe = await restart();
        const record = await callExample(probe, example, {
          cancelAt: progress.length > 0 ? "progress" : "start",
        });
        findings.push(...judgeCancellation(record));
        isUsable = isAnswered(record.reply);
      }
      return findings;
    }),

    requests: ifCalled(async () => requestFindings()),
  };
}

/** Prefers a call with progress, which shows when the work is under way. A crash is not blamed a second time. */
function oneForEachTool(records: readonly CallRecord[]): Iterable<CallRecord> {
  const chosen = new Map<string, CallRecord>();
  for (const record of records.filter(({ reply }) => reply.kind !== "lost")) {
    const { id } = record.example.tool;
    const earlier = chosen.get(id);
    if (!earlier || (earlier.progress.length === 0 && record.progress.length > 0)) chosen.set(id, record);
  }
  return chosen.values();
}

async function judgeAnswer(probe: Probe, record: CallRecord): Promise<Finding[]> {
  const { example, reply, sentCommandOutput, strays } = record;
  const { label, tool } = example;
  const findings: Finding[] = [];
  if (reply.kind === "answer" && reply.answer.case === "resultJson") {
    const { secrets } = probe.plugin.setup;
    const owner = probe.plugin.principalId;
    try {
      await checkOutput(tool, { outputJson: reply.answer.value, secrets }, { owner }, probe.options);
    } catch (error) {
      const remedy = "Answer with a JSON object that passes the tool's output schema, or correct the schema.";
      findings.push(fault(`On ${label}: ${messageOf(error)}`, remedy));
    }
  } else {
    const remedy =
      reply.kind === "silence"
        ? "Answer each execute with result_json. If the tool needs longer, raise --timeout or its own timeout_ms."
        : "An example must end in result_json in a new home, which has no model. If it lacks something, give --config, --secret or --plugins.";
    findings.push(fault(`On ${label}, ${describeReply(reply)}`, remedy));
  }
  if (sentCommandOutput) {
    const remedy =
      "Only run_command takes command_output. A tool reports with progress, and prints to its log.";
    findings.push(warning(`On ${label}, it sent command_output, which no caller gets`, remedy));
  }
  const stray = strays.find(({ what }) => what !== "progress");
  if (stray)
    findings.push(fault(`On ${label}, it sent ${stray.what} that answers no open request`, ONE_ANSWER));
  return findings;
}

function judgeProgress({ example: { label }, progress, strays }: CallRecord): Finding[] {
  const findings: Finding[] = [];
  const amounts = ({ done, total }: Progress): string =>
    `${done}${total === undefined ? "" : ` of ${total}`}`;
  const isAmount = (value = 0): boolean => Number.isFinite(value) && value >= 0;
  const invalid = progress.find(({ done, total }) => !isAmount(done) || !isAmount(total));
  if (invalid) {
    const remedy = "Make done and total finite numbers of 0 or more. Leave out a total that is not known.";
    findings.push(fault(`On ${label}, it reported a progress of ${amounts(invalid)}`, remedy));
  }
  const excess = progress.find(({ done, total = Infinity }) => done > total);
  if (excess) {
    const remedy = "Keep done within total, or leave total out.";
    findings.push(warning(`On ${label}, it reported a progress of ${amounts(excess)}`, remedy));
  }
  const setback = progress.find(({ done }, index) => done < (progress[index - 1]?.done ?? -Infinity));
  if (setback) {
    const remedy = "Count done over the whole call, so that it never falls.";
    findings.push(warning(`On ${label}, its progress went back to ${amounts(setback)}`, remedy));
  }
  if (strays.some(({ what }) => what === "progress")) {
    const remedy = "Send progress under the id of the execute, and before its final answer.";
    findings.push(fault(`On ${label}, it sent progress for no open request`, remedy));
  }
  return findings;
}

function judgeCancellation({ example, reply, strays, msAfterCancel = 0 }: CallRecord): Finding[] {
  const after = `After a cancel of ${example.label}`;
  const remedy = "On cancel, stop the work, then answer the execute with a failure of code 1, CANCELLED.";
  if (!isAnswered(reply)) return [fault(`${after}, ${describeReply(reply)}`, remedy)];
  const stray = strays.find(({ what }) => what !== "progress");
  if (stray) return [fault(`${after}, it sent ${stray.what} that answers no open request`, ONE_ANSWER)];
  if (reply.kind === "failure" && reply.error.code !== Code.Cancelled)
    return [warning(`${after}, ${describeReply(reply)}`, remedy)];
  if (msAfterCancel <= PROMPT_CANCEL_MS) return [];
  return [warning(`${after}, it went on for ${Math.round(msAfterCancel)} ms`, remedy)];
}
