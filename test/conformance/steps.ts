import { writeFileSync } from "node:fs";
import { expect, vi } from "vitest";
import { AdminService } from "#gen/admin";
import { MemoryService } from "#gen/memory";
import { StackService } from "#gen/stacks";
import { ToolService } from "#gen/tools";
import { TrustService } from "#gen/trust";
import { WorkflowService } from "#gen/workflows";
import { TenonError } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { fill, match } from "./patterns.js";

const SERVICES = {
  admin: AdminService,
  memory: MemoryService,
  stacks: StackService,
  tools: ToolService,
  trust: TrustService,
  workflows: WorkflowService,
};

/** Each gives `{value}` or `{error}`. */
const ACTIONS = {
  async call({ call: tool, input = {}, input_json, options, start }, { driver, open }) {
    const text = input_json ?? JSON.stringify(input);
    const call = driver.send({ op: "call", tool, input_json: text, progress: true, ...options });
    const answer = input_json === undefined ? call.answer.then(parseValue) : call.answer;
    if (!start) return answer;
    open.set(start, { id: call.id, answer });
    await call.started;
    return {};
  },
  finish: ({ finish }, { open }) => open.get(finish).answer,
  cancel: ({ cancel }, { driver, open }) => driver.send({ op: "cancel", target: open.get(cancel).id }).answer,
  await_tool: ({ await_tool: tool }, { driver }) => driver.send({ op: "await_tool", tool }).answer,
  async member({ member, args = {} }, scene) {
    if (scene.side === "client") return scene.driver.send({ op: "invoke", member, args }).answer;
    const answer = await ACTIONS.call({ call: "reference.invoke", input: { member, args } }, scene);
    return { ...answer, value: answer.value?.value };
  },
  async rpc({ rpc, request = {}, as }, { broker }) {
    const [service, method] = rpc.split(".");
    const lowered = as && new Channel(broker.address, { as });
    try {
      const response = await (lowered ?? broker).stub(SERVICES[service])[method](request);
      if (!response[Symbol.asyncIterator]) return { value: plain(response) };
      const value = [];
      for await (const message of response) value.push(plain(message));
      return { value };
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      return { error: { ...error, message: error.message } };
    } finally {
      lowered?.close();
    }
  },
  async command({ command, args, directory }, { broker }) {
    const request = { plugin: "reference", command, args, workingDirectory: directory };
    const { value: events, error } = await ACTIONS.rpc(
      { rpc: "admin.runPluginCommand", request },
      { broker },
    );
    if (error) return { error };
    const written = (stream) => events.map(({ body }) => body.output?.[stream] ?? "").join("");
    return {
      value: { stdout: written("stdout"), stderr: written("stderr"), exit_code: events.at(-1).body.exitCode },
    };
  },
  touch({ touch }) {
    writeFileSync(touch, "");
    return {};
  },
  async together({ together }, scene) {
    await Promise.all(together.map((step) => runStep(step, scene, "together")));
    return {};
  },
};

const STEP_KEYS = [
  ...Object.keys(ACTIONS),
  ...["input", "input_json", "options", "start", "args", "request", "as", "directory"],
  ...["gives", "fails", "progress", "save", "eventually", "times"],
];

export async function runStep({ times, eventually, ...template }, scene, where: string) {
  // A misspelt key would otherwise check nothing.
  expect(STEP_KEYS, where).toEqual(expect.arrayContaining(Object.keys(template)));
  const action = Object.keys(template).find((key) => Object.hasOwn(ACTIONS, key));
  const attempt = async (i: number) => {
    const step = fill(template, { ...scene.variables, i });
    const { value, error, progress } = await ACTIONS[action](step, scene);
    if (step.fails) match(error, step.fails, `${where}: the error`);
    else expect(error, `${where}: the error`).toBeUndefined();
    if ("gives" in step) match(value, step.gives, `${where}: the value`);
    if (step.progress) match(progress, step.progress, `${where}: the progress`);
    if (step.save) scene.variables[step.save] = value;
  };
  if (eventually) await vi.waitFor(() => attempt(0), { timeout: 30_000, interval: 25 });
  else await Promise.all(Array.from({ length: times ?? 1 }, (_, i) => attempt(i)));
}

function parseValue(answer) {
  return { ...answer, value: answer.value && JSON.parse(answer.value) };
}

/** A message as data: a oneof is keyed by its case, bytes are text, and `fooJson` is parsed into `foo`. */
function plain(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map(plain);
  if (value?.constructor !== Object) return value;
  if (value.case) return { [value.case]: plain(value.value) };
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, field]) => field !== undefined)
      .map(([key, field]) =>
        key.endsWith("Json") ? [key.slice(0, -4), parseJson(field)] : [key, plain(field)],
      ),
  );
}

function parseJson(field) {
  return Array.isArray(field) ? field.map(parseJson) : JSON.parse(field || "null");
}
