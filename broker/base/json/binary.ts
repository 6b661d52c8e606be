import type { BinaryValue, Payload } from "#gen/tools";
import { inlinePayload, lengthOfPayload, toPayload } from "#sdk/payload";

/** An input or an output. `String` gives the JSON text of either kind, and `length` about what it takes to keep. */
export type Json = string | BinaryJson;

/** JSON whose binary values lie beside its text. Their base64 is made only if something asks for the whole text. */
export class BinaryJson {
  readonly payload: Payload;
  readonly length: number;
  /** For each value, where in the text its base64 belongs. */
  readonly #places: readonly number[];

  constructor(json: string, binaryValues: BinaryValue[], places: readonly number[]) {
    this.payload = toPayload(json, binaryValues);
    this.length = lengthOfPayload(this.payload);
    this.#places = places;
  }

  /** No fewer than it takes in a message. */
  get wireBytes(): number {
    const { json, binaryValues } = this.payload;
    const extraBytes = (text: string): number => Buffer.byteLength(text) - text.length;
    return binaryValues.reduce((sum, { path }) => sum + extraBytes(path), this.length + extraBytes(json));
  }

  toString(): string {
    return inlinePayload(this.payload, this.#places);
  }
}

/** The bytes of its text, were the base64 in it. */
export function inlinedBytes({ json, binaryValues }: Pick<Payload, "json" | "binaryValues">): number {
  return binaryValues.reduce(
    (sum, { data }) => sum + 4 * Math.ceil(data.length / 3),
    Buffer.byteLength(json),
  );
}
