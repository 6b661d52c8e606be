import type { ToolDefinition } from "#gen/tools";
import { brokerError } from "../../../base/errors.js";
import { isObject, type JsonObject } from "../../../base/json/values.js";
import type { Request } from "../../../plugins/runtime/link.js";
import { callChecks } from "./call-checks.js";
import { noteUncalled } from "./examples.js";
import { type Finding, fault, warning } from "./findings.js";
import {
  type Check,
  describeReply,
  HEALTH_CHECK,
  isAnswered,
  isUnimplemented,
  type Probe,
  UNKNOWN,
} from "./probe.js";

/** The checks of one verification, in order. None sends `run_command`. */
export function checksWith(requestFindings: () => Finding[]): Record<string, Check> {
  return {
    schemas,
    health,
    status,
    "unknown requests": unknownRequests,
    "id-0 messages": notices,
    batches,
    ...callChecks(requestFindings),
    deactivate,
    exit,
  };
}

const BATCH_SIZE = 8;
const UNUSED_ID = 0x7fff_ffff;
const OR_DECLINE = "or with a failure of code 12, UNIMPLEMENTED";

async function schemas(probe: Probe): Promise<Finding[]> {
  const tools = await probe.offerTools();
  const { warnings } = probe.plugin.registrations.report();
  const remedy =
    "Correct it in the registration. A schema is JSON Schema as text: draft 7, 2019-09 or 2020-12. An example passes the input schema.";
  return [
    ...warnings.map((problem) =>
      // A tool that displaces a built-in one works, and its author may mean it to.
      problem.includes(" displaces the built-in ")
        ? warning(problem, "Unless you mean to replace it, give your tool another namespace or name.")
        : fault(problem, remedy),
    ),
    ...(probe.launch.registration?.tools ?? []).flatMap(schemasOfNoObject),
    ...noteUncalled(tools),
  ];
}

/** These compile, and then refuse every call. */
function schemasOfNoObject({ name, inputSchemaJson, outputSchemaJson }: ToolDefinition): Finding[] {
  return Object.entries({ input: inputSchemaJson, output: outputSchemaJson })
    .filter(([, json]) => ![objectIn(json)?.type ?? "object"].flat().includes("object"))
    .map(([side]) =>
      fault(
        `The ${side} schema of ${name} allows no object, so every call of it fails`,
        `A tool's ${side} is always an object. Give the schema "type": "object", and make the value a property.`,
      ),
    );
}

async function health(probe: Probe): Promise<Finding[]> {
  const reply = await probe.ask(HEALTH_CHECK);
  if (isUnimplemented(reply)) return [];
  if (reply.kind !== "answer" || reply.answer.case !== "health") {
    const remedy = `Answer with health under the same id, ${OR_DECLINE}. Three silent checks restart a plugin.`;
    return [fault(`On health_check, ${describeReply(reply)}`, remedy)];
  }
  const { healthy, message, detailsJson } = reply.answer.value;
  if (detailsJson && !objectIn(detailsJson)) {
    return [fault("Its health's details_json is not a JSON object", "Send an object, or leave it empty.")];
  }
  if (healthy) return [];
  const remedy = "Set healthy to true when all is well. If it lacks something, give --config or --secret.";
  return [warning(`It says that it is unhealthy: ${message || "it gave no reason"}`, remedy)];
}

async function status(probe: Probe): Promise<Finding[]> {
  const reply = await probe.ask({ case: "onStatus", value: { statusJson: "{}" } });
  if (isUnimplemented(reply)) return [];
  const remedy = `Answer with an object in result_json, ${OR_DECLINE}.`;
  // Its hook may count on fields that only a real status has.
  if (reply.kind === "failure")
    return [warning(`On on_status with an empty status, ${describeReply(reply)}`, remedy)];
  if (reply.kind !== "answer" || reply.answer.case !== "resultJson") {
    return [fault(`On on_status, ${describeReply(reply)}`, remedy)];
  }
  return objectIn(reply.answer.value) ? [] : [fault("Its answer to on_status is not a JSON object", remedy)];
}

async function unknownRequests(probe: Probe): Promise<Finding[]> {
  const reply = await probe.ask(UNKNOWN);
  if (isUnimplemented(reply)) return [];
  return [
    fault(
      `On a request that it does not know, ${describeReply(reply)}`,
      "Answer with a failure of code 12, UNIMPLEMENTED, and go on. A later broker will send such requests.",
    ),
  ];
}

async function notices(probe: Probe): Promise<Finding[]> {
  const { launch, plugin } = probe;
  const messages: Record<string, Request> = {
    "a message with id 0 that it does not know": UNKNOWN,
    "a cancel of a request that is not open": { case: "cancel", value: { requestId: UNUSED_ID } },
    context_changed: { case: "contextChanged", value: plugin.setup.context(launch.plan.manifest) },
  };
  const remedy = "Never answer a message whose id is 0. Ignore one that you cannot act on, and go on.";
  await probe.takeStrays();
  for (const [name, body] of Object.entries(messages)) {
    launch.link.notify(body);
    const reply = await probe.ping();
    if (!isAnswered(reply)) return [fault(`After ${name}, ${describeReply(reply)}`, remedy)];
    const stray = (await probe.takeStrays()).find(({ id }) => id === 0 || id === UNUSED_ID);
    if (stray) return [fault(`It answered ${name} with ${stray.what}`, remedy)];
  }
  return [];
}

async function batches(probe: Probe): Promise<Finding[]> {
  // A request that it does answer alone, so that only the batch is on trial.
  const body = await Promise.race([HEALTH_CHECK, UNKNOWN].map((each) => probe.ask(each).then(() => each)));
  await probe.takeStrays();
  const replies = await Promise.all(
    Array.from({ length: BATCH_SIZE }, () => probe.ask(body, { batched: true })),
  );
  const missing = replies.filter((reply) => !isAnswered(reply));
  const [first] = missing;
  if (first) {
    return [
      fault(
        `Of ${BATCH_SIZE} requests in one batch it left ${missing.length} open: ${describeReply(first)}`,
        "Loop over all the messages of each BrokerBatch, and answer each under its own id.",
      ),
    ];
  }
  const [stray] = await probe.takeStrays();
  if (!stray) return [];
  const problem = `It sent ${stray.what} with id ${stray.id}, which answers no open request`;
  return [fault(problem, "Give each request exactly one final answer, under that request's id.")];
}

async function deactivate(probe: Probe): Promise<Finding[]> {
  const reply = await probe.ask({ case: "deactivate", value: {} });
  await probe.launch.stop();
  if (isUnimplemented(reply) || (reply.kind === "answer" && reply.answer.case === "resultJson")) return [];
  const remedy = `Save your state, then answer with the result_json {}, ${OR_DECLINE}. Exit only once the stream ends.`;
  return [fault(`On deactivate, ${describeReply(reply)}`, remedy)];
}

async function exit(probe: Probe): Promise<Finding[]> {
  const death = brokerError("SHUTTING_DOWN", "The broker has gone");
  if (await probe.endStream(death)) return [];
  return [
    fault(
      `It still ran ${probe.timeoutMs} ms after its stream ended, so it would outlive a broker that dies`,
      "When the stream ends, with any status, save your state and exit. Do not reconnect, or wait for a signal.",
    ),
  ];
}

function objectIn(json: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
