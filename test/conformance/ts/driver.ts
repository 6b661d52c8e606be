import { connect, TenonError } from "#sdk";
import { linesOf } from "../../support/lines.js";
import { invoke, snakeCased } from "./members.js";

const client = connect();
const calls = new Map<number, AbortController>();
const print = (line: object) => console.log(JSON.stringify(line));

const OPERATIONS = {
  call({ id, tool, input_json, timeout_ms, stack_id, thinking_mode, traceparent, progress }) {
    const controller = new AbortController();
    calls.set(id, controller);
    return client.callJson(tool, input_json, {
      signal: controller.signal,
      timeoutMs: timeout_ms,
      stackId: stack_id,
      thinkingMode: thinking_mode,
      traceparent,
      onProgress: progress ? (report) => print({ id, progress: report }) : undefined,
    });
  },
  cancel: ({ target }) => calls.get(target)?.abort(),
  invoke: ({ member, args }) => invoke(client, member, args),
  async await_tool({ tool }) {
    for await (const tools of client.watchTools()) if (tools.some(({ id }) => id === tool)) return;
  },
};

linesOf(process.stdin)
  .on("data", async (line) => {
    const request = JSON.parse(line);
    try {
      print({ id: request.id, value: (await OPERATIONS[request.op](request)) ?? null });
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      print({ id: request.id, error: snakeCased({ ...error, message: error.message }) });
    } finally {
      calls.delete(request.id);
    }
  })
  .on("end", () => client.close());
