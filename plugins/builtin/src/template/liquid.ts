import { Liquid, toValue } from "liquidjs";
import { isSafeNumber, parse } from "lossless-json";
import { Code, TenonError } from "tenon-sdk";

/** Rendering holds up every other built-in tool, so it is kept short. */
const LIMITS = { parseLimit: 1_000_000, renderLimit: 2000, memoryLimit: 50_000_000 };

export function renderLiquid(template: string, valuesJson: string): string {
  const liquid = new Liquid({
    ...LIMITS,
    // With this, include, render and layout look here instead of on the disk.
    templates: Object.create(null),
    ownPropertyOnly: true,
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    outputEscape: show,
  });
  const values = parse(valuesJson, null, {
    // What a double would round is printed with all its digits.
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : digits),
    onDuplicateKey: ({ newValue }) => newValue,
  });
  try {
    return liquid.parseAndRenderSync(template, values as object);
  } catch (error) {
    const { message } = TenonError.from(error);
    const code = /^(memory alloc|template render|parse length) limit/.test(message)
      ? Code.ResourceExhausted
      : Code.InvalidArgument;
    throw new TenonError(code, `The template cannot be rendered: ${message}`);
  }
}

/** Liquid itself prints an object as "[object Object]", and runs a list's items together. */
function show(given: unknown): string {
  const value: unknown = toValue(given) ?? "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
