import { ToolService } from "#gen/tools";
import { WorkflowService } from "#gen/workflows";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import type { ChildHome } from "../child-daemon.js";

export const MB = 1_000_000;

/** What a heavy job has to work with. */
export interface Heavy {
  readonly home: ChildHome;
  readonly token: string;
  /** A connection with that token. */
  readonly channel: Channel;
  readonly mcpUrl: string;
  /** Aborts when the job is over, or out of time. */
  readonly signal: AbortSignal;
  /** Counts something that the job got. */
  note(outcome: string): void;
}

export interface Job {
  readonly name: string;
  /** When it is cut off, if that is not the usual time. */
  readonly limitMs?: number;
  /** For a job that fills the operation slots: how long it holds each. */
  readonly slotMs?: number;
  /** Runs before the measuring begins. */
  prepare?(heavy: Heavy): Promise<void>;
  run(heavy: Heavy): Promise<unknown>;
}

/** A failure's reason, and the limit that it names or else the start of its message. */
export function describe(thrown: unknown): string {
  const { reason, code, message } = TenonError.from(thrown);
  return `${reason || Code[code]} (${/limits\.\w+/.exec(message)?.[0] ?? message.slice(0, 100)})`;
}

/** Makes `count` requests at once, and notes how each ends. */
export function atOnce(heavy: Heavy, count: number, request: () => Promise<unknown>): Promise<unknown> {
  const noted = async (): Promise<void> => heavy.note(await request().then(() => "succeeded", describe));
  return Promise.all(Array.from({ length: count }, noted));
}

export function call(channel: Channel, tool: string, input: object | string): Promise<unknown> {
  const inputJson = typeof input === "string" ? input : JSON.stringify(input);
  return channel.stub(ToolService).callTool({ tool, inputJson });
}

/** Runs a workflow with these keys to its end, and throws its failure. It gives the run's id. */
export async function runWorkflow(channel: Channel, keys: object, input: object = {}): Promise<string> {
  const workflow = { case: "source", value: { yaml: JSON.stringify({ name: "w", ...keys }) } } as const;
  const events = channel.stub(WorkflowService).runWorkflow({ workflow, inputJson: JSON.stringify(input) });
  let runId = "";
  for await (const { event } of events) {
    if (event.case === "started") runId = event.value.id;
    if (event.case === "ended" && event.value.failure) throw fromFailure(event.value.failure);
  }
  return runId;
}
