import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code, TenonError } from "../errors.js";
import {
  type MemoryRecordSchema,
  type MemoryService,
  WriteMemoriesRequestSchema,
} from "../gen/tenon/v1/memory_pb.js";
import type { Stub } from "../wire/channel.js";
import { codecFor } from "../wire/codec.js";

type RecordInit = MessageInitShape<typeof MemoryRecordSchema>;
type RequestInit = MessageInitShape<typeof WriteMemoriesRequestSchema>;

const requests = codecFor(WriteMemoriesRequestSchema);

/** Writes share a request only if both of these fields are equal. */
interface Target {
  readonly callId: string;
  readonly stackId: string | undefined;
}

export type WarningListener = (warning: string) => void;

interface Write {
  /** A request with only this record, or the record itself if that cannot be encoded. */
  readonly request: Uint8Array | RecordInit;
  resolve(id: string | undefined): void;
  reject(error: unknown): void;
}

interface Batch extends Target {
  readonly writes: Write[];
  bytes: number;
}

const MAX_BATCH_RECORDS = 256;
const MAX_BATCH_BYTES = 1024 * 1024;

/** After these errors the broker has stored nothing, and a single record may be the cause. */
const REFUSALS: readonly Code[] = [Code.InvalidArgument, Code.ResourceExhausted];

/** Sends writes that are made together in one request, since grpc-js costs by the request. */
export class MemoryWriter {
  readonly #memory: Stub<typeof MemoryService>;
  readonly #warn: WarningListener;
  #batch: Batch | undefined;

  /** `warn` gets the warnings of the writes that have no listener of their own. */
  constructor(memory: Stub<typeof MemoryService>, warn: WarningListener = emitWarning) {
    this.#memory = memory;
    this.#warn = warn;
  }

  /** Gives the record's id, or undefined when there is no stack. */
  write(record: RecordInit, target: Target, onWarning?: WarningListener): Promise<string | undefined> {
    return new Promise((resolve, reject) => {
      // Encoded at once, because the caller may change its lists before the batch leaves.
      const encoded = tryEncode(record);
      const write = { request: encoded ?? record, resolve, reject };
      if (onWarning) {
        // Warnings belong to a whole request, so a write that listens for its own goes alone.
        this.#flush();
        return void this.#send([write], target, onWarning);
      }
      if (!encoded) return void this.#send([write], target);
      const batch = this.#batchFor(target, encoded.length);
      batch.writes.push(write);
      batch.bytes += encoded.length;
    });
  }

  /** Only neighbours share a batch, so writes leave in the order in which they were made. */
  #batchFor(target: Target, bytes: number): Batch {
    const open = this.#batch;
    const sameTarget = open?.callId === target.callId && open.stackId === target.stackId;
    if (sameTarget && open.writes.length < MAX_BATCH_RECORDS && open.bytes + bytes <= MAX_BATCH_BYTES) {
      return open;
    }
    this.#flush();
    // Sooner than setImmediate, on which the result that ends the call is sent.
    process.nextTick(() => this.#flush());
    this.#batch = { ...target, writes: [], bytes: 0 };
    return this.#batch;
  }

  #flush(): void {
    const batch = this.#batch;
    this.#batch = undefined;
    if (batch) void this.#send(batch.writes, batch);
  }

  async #send(writes: readonly Write[], { callId, stackId }: Target, warn = this.#warn): Promise<void> {
    try {
      const { ids, warnings } = await this.#memory.writeMemories(joined(writes, stackId), { callId });
      for (const warning of warnings) warn(warning);
      for (const [index, write] of writes.entries()) write.resolve(ids[index]);
    } catch (error) {
      const retryAlone = writes.length > 1 && error instanceof TenonError && REFUSALS.includes(error.code);
      for (const write of writes) {
        if (retryAlone) void this.#send([write], { callId, stackId });
        else write.reject(error);
      }
    }
  }
}

function emitWarning(warning: string): void {
  process.emitWarning(warning, "TenonWarning");
}

/** Protobuf reads messages that follow each other as one, with their lists joined. */
function joined(writes: readonly Write[], stackId: string | undefined): Buffer | RequestInit {
  const parts = writes.map(({ request }) => request);
  if (!parts.every((part) => part instanceof Uint8Array)) return { records: parts as RecordInit[], stackId };
  return Buffer.concat([...parts, requests.encode({ stackId })]);
}

/** A record that cannot be encoded goes alone, and fails as any such request does. */
function tryEncode(record: RecordInit): Uint8Array | undefined {
  try {
    return requests.encode({ records: [record] });
  } catch {
    return undefined;
  }
}
