import { Liquid, toValue } from "liquidjs";
import { isSafeNumber, parse } from "lossless-json";
import { membersOf } from "../json-text.js";

const LIMITS = { parseLimit: 1_000_000, renderLimit: 2000, memoryLimit: 50_000_000 };
/** Rendering on the plugin's main thread holds up every other built-in tool, so it is kept very short. */
const BRIEF_LIMITS = { ...LIMITS, renderLimit: 5, memoryLimit: 10_000 };

/** From the JSON of the tool's input to that of its output. */
export function renderInFull(inputJson: string): string {
  return renderLiquid(inputJson, LIMITS);
}

export function renderBriefly(inputJson: string): string {
  return renderLiquid(inputJson, BRIEF_LIMITS);
}

function renderLiquid(inputJson: string, limits: typeof LIMITS): string {
  const input = membersOf(inputJson);
  const liquid = new Liquid({
    ...limits,
    // With this, include, render and layout look here instead of on the disk.
    templates: Object.create(null),
    ownPropertyOnly: true,
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    outputEscape: show,
  });
  const values = parse(input.get("values") ?? "{}", null, {
    // What a double would round is printed with all its digits.
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : digits),
    onDuplicateKey: ({ newValue }) => newValue,
  });
  const template: string = JSON.parse(input.get("template") ?? '""');
  return JSON.stringify({ text: liquid.parseAndRenderSync(template, values as object) });
}

/** Liquid itself prints an object as "[object Object]", and runs a list's items together. */
function show(given: unknown): string {
  const value: unknown = toValue(given) ?? "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
