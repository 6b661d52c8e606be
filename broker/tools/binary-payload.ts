import type { Payload } from "#gen/tools";
import { MAX_BINARY_VALUES, type Side } from "#sdk/json-form";
import { tooLarge } from "../base/errors.js";
import { BinaryJson, inlinedBytes, type Json } from "../base/json/binary.js";
import { PLACE_BINARY_VALUES, type Places } from "../base/schemas/binary-values.js";
import { andThen } from "../base/waiting.js";
import type { TaskOwner } from "../base/workers/pool.js";
import { type PayloadDeps, pastLimit, violated } from "./payload.js";
import type { Tool } from "./tool.js";

interface PayloadCheck {
  readonly tool: Tool;
  readonly side: Side;
  /** The side's check of JSON text, which gives the text to pass on. */
  checkText(json: string): string | Promise<string>;
}

/** Checks an input or an output as if its binary values were base64, which is made only if the schema may read it. */
export function checkPayload(
  { json, binaryValues }: Payload,
  { tool, side, checkText }: PayloadCheck,
  taskOwner: TaskOwner,
  { limits, workers }: PayloadDeps,
): Json | Promise<Json> {
  const { length } = binaryValues;
  if (length === 0) return checkText(json);
  if (length > MAX_BINARY_VALUES)
    throw tooLarge(
      `The ${side} of ${tool.id} has ${length} binary values, and the limit is ${MAX_BINARY_VALUES}`,
    );
  const bytes = inlinedBytes({ json, binaryValues });
  if (bytes > limits.maxPayloadBytes)
    throw pastLimit(tool, side, `${bytes} bytes with its binary values as base64`, limits);

  const pointers = binaryValues.map(({ path }) => path);
  const placeIn = (text: string): Places | Promise<Places> => {
    const placing = { schema: tool[side], json: text, pointers, maxDepth: limits.maxJsonDepth };
    return andThen(workers.run(PLACE_BINARY_VALUES, placing, taskOwner), (found) => {
      if ("places" in found) return found;
      // The check of text tells of bad JSON, since it knows to keep pieces of secrets out of its message.
      return andThen(found.isBadJson ? checkText(text) : text, () => {
        throw violated(tool, side, [{ path: "", message: found.fault }]);
      });
    });
  };
  return andThen(placeIn(json), ({ places, areRead }) => {
    const placed = new BinaryJson(json, binaryValues, places);
    const text = areRead ? String(placed) : json;
    return andThen<string, Json>(checkText(text), (checked) => {
      if (checked === text) return placed;
      // Defaults were filled in, so the text is a new one.
      if (areRead) return checked;
      return andThen(placeIn(checked), (moved) => new BinaryJson(checked, binaryValues, moved.places));
    });
  });
}
