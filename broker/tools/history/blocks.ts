// A row for each call would cost more than the call does. So the calls of one moment that have the same caller, tool,
// outcome and parent share a row, in which each takes three numbers.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { CallRecordSchema } from "#gen/calls";
import { fromColumn, toColumn } from "../../store/rows.js";
import { SERIES } from "../open-call.js";

export const TABLE = "call_blocks";
/** No block's calls ended further apart than this. */
export const MAX_SPAN_US = 2_000_000;
const MAX_CALLS = 2000;
const MAX_DETAILS_LENGTH = 128 * 1024;
/** What a row and its entries in the indexes take besides its calls. */
const ROW_BYTES = 320;

/** What a block's calls have in common. */
export interface Likeness {
  readonly caller: string;
  readonly tool: string;
  readonly outcome: string;
  readonly parentId: string | undefined;
  readonly tokenId: string | undefined;
  readonly chain: readonly string[];
  readonly reason: string;
  readonly rule: number | undefined;
}

/** What few calls have. */
export interface Details {
  operationId?: string | undefined;
  traceId?: string | undefined;
  error?: string | undefined;
  approvalId?: string | undefined;
  decidedBy?: string | undefined;
  memoryIds?: string[] | undefined;
  input?: string | undefined;
  output?: string | undefined;
  stackId?: string | undefined;
}

export interface Row {
  readonly id?: number;
  readonly caller: string;
  readonly tool: string;
  readonly outcome: string;
  readonly parent: string | null;
  readonly series: string;
  readonly min_number: number;
  readonly max_number: number;
  readonly last_at: number;
  readonly is_kept: 0 | 1;
  readonly bytes: number;
  readonly calls: string;
}

/** These three put all calls in one order. */
export interface Position {
  readonly endedAtUs: number;
  readonly blockId: number;
  readonly index: number;
}

export interface Call extends Position {
  record(): MessageInitShape<typeof CallRecordSchema> & { readonly id: string };
}

export class Block {
  readonly likeness: Likeness;
  /** For each call its number and its end, both as the step from the call before, and its duration. */
  readonly #numbers: number[] = [];
  /** Each is the call's index and its Details, as JSON. */
  readonly #details: string[] = [];
  #detailsLength = 0;
  readonly #first: { readonly number: number; readonly atUs: number };
  #number: number;
  #atUs: number;
  #minNumber: number;
  #maxNumber: number;

  constructor(likeness: Likeness, number: number, atUs: number) {
    this.likeness = likeness;
    this.#first = { number, atUs };
    [this.#number, this.#minNumber, this.#maxNumber, this.#atUs] = [number, number, number, atUs];
  }

  hasRoomAt(atUs: number): boolean {
    const isInSpan = atUs >= this.#atUs && atUs - this.#first.atUs < MAX_SPAN_US;
    return isInSpan && this.#numbers.length < 3 * MAX_CALLS && this.#detailsLength < MAX_DETAILS_LENGTH;
  }

  /** Gives about how many bytes it has added. */
  add(number: number, atUs: number, durationUs: number, details: Details | undefined): number {
    const text = details && `"${this.#numbers.length / 3}":${JSON.stringify(details)}`;
    if (text) this.#details.push(text);
    this.#detailsLength += text?.length ?? 0;
    // Small integers are kept unboxed, and are quick to write out.
    this.#numbers.push(number - this.#number, (atUs - this.#atUs) | 0, durationUs);
    this.#number = number;
    this.#atUs = atUs;
    if (number < this.#minNumber) this.#minNumber = number;
    if (number > this.#maxNumber) this.#maxNumber = number;
    return 24 + (text?.length ?? 0);
  }

  toRow(isKept: boolean): Row {
    const { caller, tool, outcome, parentId, ...rest } = this.likeness;
    const head = JSON.stringify({ ...rest, first: this.#first, numbers: this.#numbers });
    const calls = `${head.slice(0, -1)},"details":{${this.#details}}}`;
    return {
      ...{ caller, tool: toColumn(tool), outcome, parent: parentId ?? null, series: SERIES, calls },
      ...{ min_number: this.#minNumber, max_number: this.#maxNumber, last_at: this.#atUs },
      is_kept: isKept ? 1 : 0,
      bytes: ROW_BYTES + Buffer.byteLength(calls) + 2 * (caller.length + tool.length),
    };
  }
}

/** In the order in which they ended. A query decodes many more than it gives, so each record is made on demand. */
export function callsOf({ id: blockId = 0, caller, tool, outcome, parent, series, calls }: Row): Call[] {
  const { first, numbers, details, ...shared } = JSON.parse(calls);
  let { number: lastNumber, atUs } = first;
  return Array.from({ length: numbers.length / 3 }, (_, index) => {
    lastNumber += numbers[3 * index];
    atUs += numbers[3 * index + 1];
    const [number, endedAtUs] = [lastNumber, atUs];
    const record: Call["record"] = () => ({
      ...{
        ...shared,
        ...details[index],
        id: `${series}-${number}`,
        caller,
        tool: fromColumn(tool),
        outcome,
        parentId: parent ?? "",
      },
      startedAt: timestampFromUs(endedAtUs - numbers[3 * index + 2]),
      endedAt: timestampFromMs(Math.floor(endedAtUs / 1000)),
      durationMs: numbers[3 * index + 2] / 1000,
    });
    return { endedAtUs, blockId, index, record };
  });
}

function timestampFromUs(us: number): { seconds: bigint; nanos: number } {
  return { seconds: BigInt(Math.floor(us / 1e6)), nanos: (us % 1e6) * 1000 };
}
