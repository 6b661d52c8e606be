import { _, type Ajv, type KeywordCxt } from "ajv";
import { isInline, spend, stepsForText } from "../step-budget.js";

/** Compiling one keyword, or one member of a keyword such as `properties`. */
const COMPILE_STEPS = 600;
const CHECK_STEPS = 4;
/** These do the same work whatever the size of the value. Their subschemas pay for themselves. */
const IGNORES_SIZE = /^(\$\w+|properties|required|allOf|anyOf|oneOf|not|if|then|else|m..Items)$/;

/** Makes each keyword spend steps when it is compiled, and again each time that it is applied to a value. */
export function meterKeywords(ajv: Ajv): Ajv {
  const { rules: groups, post } = ajv.RULES;
  for (const { keyword, definition } of [...groups, post].flatMap(({ rules }) => rules)) {
    if (!("code" in definition)) continue;
    const { code } = definition;
    definition.code = (site, ruleType) => {
      const { gen, data, schema } = site;
      const members = keyword === "enum" || keyword === "const" ? 0 : countMembers(schema);
      spend(COMPILE_STEPS * (1 + members));
      const steps = CHECK_STEPS * (1 + members);
      if (IGNORES_SIZE.test(keyword)) gen.code(_`${gen.scopeValue("func", { ref: spend })}(${steps})`);
      else gen.code(_`${gen.scopeValue("func", { ref: spendOn })}(${steps}, ${data})`);
      if (keyword === "properties") checkSideBySide(site);
      code(site, ruleType);
    };
  }
  return ajv;
}

/** The lists of `dependencies` are members too. */
function countMembers(value: unknown): number {
  return typeof value === "object" && value !== null ? Object.values(value).flat().length : 0;
}

function spendOn(steps: number, value: unknown): void {
  spend(isInline() ? steps + stepsOver(value) : steps);
}

function stepsOver(value: unknown): number {
  if (typeof value === "string") return stepsForText(value);
  if (typeof value !== "object" || value === null) return 0;
  if (Array.isArray(value)) return CHECK_STEPS * value.length;
  let steps = 0;
  // A key is escaped again for the path of each value below it, so a long one costs more than its length.
  for (const key in value) steps += key.length < 16 ? CHECK_STEPS : CHECK_STEPS + (key.length >> 4) ** 2;
  return steps;
}

/**
 * Ajv puts the check of each property inside that of the one before, which overflows the stack at some
 * thousands. They share one flag, so a row of blocks that each test it does the same.
 */
function checkSideBySide(site: KeywordCxt): void {
  if (site.allErrors) return;
  let isOpen = false;
  site.ok = (isValid) => {
    if (isOpen) site.gen.endIf();
    site.gen.if(isValid);
    isOpen = true;
  };
}
