import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { Code, TenonError } from "../errors.js";
import { MemoryRecordSchema, type MemoryService } from "../gen/tenon/v1/memory_pb.js";
import type { Stub } from "../wire/channel.js";

type RecordInit = MessageInitShape<typeof MemoryRecordSchema>;

/** Writes share a request only if both of these fields are equal. */
interface Target {
  readonly callId: string;
  readonly stackId: string | undefined;
}

export type WarningListener = (warning: string) => void;

interface Write {
  readonly record: RecordInit;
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
      if (onWarning) {
        // Warnings belong to a whole request, so a write that listens for its own goes alone.
        this.#flush();
        return void this.#send([{ record, resolve, reject }], target, onWarning);
      }
      const encoded = tryEncode(record);
      if (!encoded) return void this.#send([{ record, resolve, reject }], target);
      // A copy, because the caller may change its lists before the batch leaves.
      const copy = fromBinary(MemoryRecordSchema, encoded);
      const batch = this.#batchFor(target, encoded.length);
      batch.writes.push({ record: copy, resolve, reject });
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
      const records = writes.map(({ record }) => record);
      const { ids, warnings } = await this.#memory.writeMemories({ records, stackId }, { callId });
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

/** A record that cannot be encoded goes alone, and fails as any such request does. */
function tryEncode(record: RecordInit): Uint8Array | undefined {
  try {
    return toBinary(MemoryRecordSchema, create(MemoryRecordSchema, record));
  } catch {
    return undefined;
  }
}
