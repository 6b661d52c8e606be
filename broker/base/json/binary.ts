import type { BinaryValue, Payload } from "#gen/tools";
import { toBase64 } from "#sdk/json-form";
import { lengthOfPayload, toPayload } from "#sdk/payload";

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
    const { json, binaryValues } = this.payload;
    const inOrder = binaryValues
      .map(({ data }, index) => ({ data, place: this.#places[index] as number }))
      .sort((a, b) => a.place - b.place);
    const pieces = inOrder.flatMap(({ data, place }, index) => [
      json.slice(inOrder[index - 1]?.place, place),
      toBase64(data),
    ]);
    return [...pieces, json.slice(inOrder.at(-1)?.place)].join("");
  }
}

/** The bytes of its text, were the base64 in it. */
export function inlinedBytes({ json, binaryValues }: Pick<Payload, "json" | "binaryValues">): number {
  return binaryValues.reduce(
    (sum, { data }) => sum + 4 * Math.ceil(data.length / 3),
    Buffer.byteLength(json),
  );
}
