import type { Format } from "ajv";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { CHARACTERS_PER_STEP, spend } from "../step-budget.js";

type Test = (text: string) => boolean;

/** ajv-formats' expressions overflow the stack on long text. No date, address or template is this long. */
const MAX_MATCHED_LENGTH = 16_384;

/** The formats whose values may fill a whole payload, checked without backtracking. */
const UNBOUNDED: Readonly<Record<string, Test>> = {
  uri: (text) => isUri("uri", text),
  "uri-reference": (text) => isUri("uri-reference", text),
  url: (text) => /^(?:https?|ftp):\/\//i.test(text) && !/\s/.test(text) && URL.canParse(text),
  byte: (text) => text.length % 4 === 0 && !/[^A-Za-z0-9+/=]|=[^=]|===/.test(text),
  "json-pointer": (text) => !/^[^/]|~(?![01])/.test(text),
};

export const STRING_FORMATS: Readonly<Record<string, Format>> = {
  ...Object.fromEntries(
    Object.entries(fullFormats).map(([name, format]) => {
      const test = stringTest(format);
      return [name, test ? (text: string) => text.length <= MAX_MATCHED_LENGTH && test(text) : format];
    }),
  ),
  ...UNBOUNDED,
};

/**
 * Only the start of a long URI, such as a data: one, is matched in full. The rest can only be path, query
 * and fragment.
 */
function isUri(format: "uri" | "uri-reference", text: string): boolean {
  const test = stringTest(fullFormats[format]);
  if (text.length <= MAX_MATCHED_LENGTH) return test?.(text) === true;
  const head = text.slice(0, MAX_MATCHED_LENGTH).replace(/%.?$/, "");
  return (
    test?.(head) === true &&
    !/[^\w\-.~!$&'()*+,;=:@/?#%]|%(?![0-9a-f]{2})/i.test(text.slice(head.length)) &&
    text.indexOf("#") === text.lastIndexOf("#")
  );
}

/** Undefined for a format of numbers, or one that accepts anything. */
function stringTest(format: Format): Test | undefined {
  if (format instanceof RegExp) return metered((text) => format.test(text));
  if (typeof format === "function") return metered(format);
  if (typeof format !== "object" || format.type === "number") return undefined;
  return stringTest(format.validate as Format);
}

/** Some of the expressions take quadratic time. */
function metered(test: Test): Test {
  return (text) => {
    spend((text.length / CHARACTERS_PER_STEP) ** 2);
    return test(text);
  };
}
