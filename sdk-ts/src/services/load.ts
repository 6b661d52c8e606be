import { Code, TenonError } from "../errors.js";
import { LoadFormat } from "../gen/tenon/v1/memory_pb.js";
import type { RpcOptions } from "../wire/channel.js";
import type { Connection } from "./connection.js";

export interface LoadOptions {
  /** In tokens, from 200 to 500,000; 8,000 by default. */
  budget?: number;
  /** By default "json". */
  format?: "json" | "markdown";
  stackId?: string;
}

export interface WorkingMemory {
  /** All of it, in the format asked for. */
  text: string;
  budget: number;
  usedTokens: number;
  /** The groups, such as "beliefs", that have more memories than fit. */
  more: string[];
  missingParts: { plugin: string; reason: string; message: string }[];
  /** Undefined when there was no stack to read. */
  stackId: string | undefined;
}

const FORMATS = new Map([
  ["json", LoadFormat.JSON],
  ["markdown", LoadFormat.MARKDOWN],
]);

export async function loadMemory(
  connection: Connection,
  { format: name = "json", ...options }: LoadOptions,
  rpc: RpcOptions,
): Promise<WorkingMemory> {
  const format = FORMATS.get(name);
  if (format === undefined) {
    throw new TenonError(Code.InvalidArgument, `The format is "json" or "markdown", not "${name}"`);
  }
  const loaded = await connection.memory.loadMemory({ ...options, format }, rpc);
  const { text, budget, usedTokens, more, stackId } = loaded;
  const missingParts = loaded.missingParts.map(({ plugin, reason, message }) => ({
    plugin,
    reason,
    message,
  }));
  return { text, budget, usedTokens, more, missingParts, stackId };
}
