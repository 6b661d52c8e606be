// The work of typed methods whose cost a caller or a plugin chooses.
import { type DescField, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { messageOf, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError, invalidRequest, tooLarge } from "../../base/errors.js";
import { stringifyWithin } from "../../base/json/bounded.js";
import { parseExact } from "../../base/json/exact.js";
import { toPointer } from "../../base/json/values.js";
import { allowanceForSchema, describeViolations, type Schema } from "../../base/schemas/schema.js";
import { CHARACTERS_PER_STEP, lazily, requireThread, spend } from "../../base/step-budget.js";
import { describeFile } from "../../base/typed/descriptor.js";
import {
  allowanceForReferences,
  allowanceForTools,
  mapSchema,
  servicesOf,
  type ToolSchemas,
} from "../../base/typed/mapping.js";
import { type Field, type Payload, VALUE } from "../../base/typed/model.js";
import { allowanceForLength, type Task } from "../../base/workers/task.js";
import { cachedByJson } from "../../base/workers/weak-cache.js";
import { scanMessage } from "../wire-scan.js";
import { Conversion, Mismatch } from "./conversion.js";

interface TypedInput extends Pick<Limits, "maxJsonDepth" | "maxPayloadBytes"> {
  readonly toolId: string;
  readonly schema: Schema;
  readonly bytes: Uint8Array;
}

interface TypedOutput {
  readonly toolId: string;
  readonly schema: Schema;
  readonly json: string;
}

/** One level of JSON is at most a Value, a Struct and the entry of its map. */
const MESSAGES_PER_LEVEL = 3;

/** It is in no printed proto, and its name is no other field's. */
const STRUCT_FIELDS: Field = {
  ...{ name: "1", jsonName: "1", number: 1, label: "map", type: VALUE },
  ...{ comment: "", property: undefined, whenUnset: "nothing" },
};

const conversionOf = (map: (schemaJson: string) => Payload): ((schema: Schema) => () => Conversion) =>
  cachedByJson((json) => lazily(() => new Conversion(map(json))));
const CONVERSIONS = {
  input: conversionOf((json) => takingStructs(mapSchema(json, "input", "Root_Input"))),
  output: conversionOf((json) => mapSchema(json, "output", "Root_Output")),
};

/** A client from before an object had properties sends it as a Struct, whose keys the schema then judges. */
function takingStructs(payload: Payload): Payload {
  for (const message of [payload.root, ...payload.nested]) {
    if (typeof message === "object" && message.fields.every(({ number }) => number !== STRUCT_FIELDS.number))
      message.fields = [...message.fields, STRUCT_FIELDS];
  }
  return payload;
}

/** Gives the input's JSON, which is yet to be checked like any other. */
export const DECODE_INPUT: Task<TypedInput, string> = {
  at: ["api/typed/tasks", "DECODE_INPUT"],
  run(input) {
    const { toolId, maxPayloadBytes } = input;
    const conversion = CONVERSIONS.input(input.schema)();
    try {
      const json = stringifyWithin(conversion.toJson(decode(conversion, input)), maxPayloadBytes);
      if (json !== undefined) return json;
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      const violations = [error];
      throw brokerError("INVALID_INPUT", `Bad input for ${toolId}: ${describeViolations(violations)}`, {
        violations,
      });
    }
    throw tooLarge(
      `The input of ${toolId} has over ${maxPayloadBytes} bytes as JSON (limits.max_payload_bytes)`,
    );
  },
  allowance: ({ schema, bytes }) => allowanceForMapping(schema) + allowanceForLength(bytes.length),
  overLimit(limit, { toolId }) {
    throw tooLarge(`The input of ${toolId} could not be decoded within ${limit}`);
  },
};

export const ENCODE_OUTPUT: Task<TypedOutput, Uint8Array> = {
  at: ["api/typed/tasks", "ENCODE_OUTPUT"],
  run({ toolId, schema, json }) {
    const conversion = CONVERSIONS.output(schema)();
    try {
      return toBinary(conversion.desc, conversion.fromJson(parseExact(json)) as Message);
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      const violations = [error];
      const message = `${toolId} gave an output that only CallTool can carry: ${describeViolations(violations)}`;
      throw brokerError("INVALID_OUTPUT", message, { violations, mayHaveRun: true });
    }
  },
  allowance: ({ schema, json }) => allowanceForMapping(schema) + 2 * allowanceForLength(json.length),
  overLimit(limit, { toolId }) {
    throw tooLarge(`The output of ${toolId} could not be encoded within ${limit}`, { mayHaveRun: true });
  },
};

/** Gives the encoded descriptor of a file with the tools' services. */
export const DESCRIBE_TOOLS: Task<{ fileName: string; tools: readonly ToolSchemas[] }, Uint8Array> = {
  at: ["api/typed/tasks", "DESCRIBE_TOOLS"],
  run: ({ fileName, tools }) =>
    toBinary(FileDescriptorProtoSchema, describeFile(fileName, servicesOf(tools))),
  allowance: ({ tools }) => allowanceForTools(tools),
  overLimit(limit, { fileName }) {
    throw tooLarge(`${fileName} could not be described within ${limit}. Use "tenon tools --proto"`);
  },
};

/** Any call may be the first in its thread, and so the one that makes the types. */
function allowanceForMapping(schema: Schema): number {
  return 1 + allowanceForSchema(schema) + allowanceForReferences([schema.json]);
}

function decode({ desc }: Conversion, { toolId, bytes, maxJsonDepth }: TypedInput): unknown {
  const refuse = (number: number, fields: readonly DescField[]): never => {
    const path = toPointer(fields.map(({ jsonName }) => jsonName));
    throw brokerError(
      "UNKNOWN_FIELD",
      `The request has a field ${number}${path && ` in ${path}`}, which ${toolId} does not have. A property was removed or ` +
        `changed its type, so generate the client again from "tenon tools --proto ${toolId}"`,
    );
  };
  try {
    spend(bytes.length / CHARACTERS_PER_STEP);
    scanMessage(desc, bytes, refuse);
    return fromBinary(desc, bytes, { recursionLimit: MESSAGES_PER_LEVEL * (maxJsonDepth + 1) });
  } catch (error) {
    if (error instanceof TenonError) throw error;
    if (/call stack|recursion depth/.test(messageOf(error))) {
      if (error instanceof RangeError) requireThread();
      throw brokerError(
        "JSON_TOO_DEEP",
        `the input is nested past the limit of ${maxJsonDepth} (limits.max_json_depth)`,
      );
    }
    throw invalidRequest(`The request is not an input of ${toolId}: ${messageOf(error)}`);
  }
}
