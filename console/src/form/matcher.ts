import { Validator } from "@cfworker/json-schema";
import type { RJSFSchema, ValidatorType } from "@rjsf/utils";
import { stringifyJson } from "../text/json.js";

/** A plugin's pattern could hang the page, and a value that is half typed should not change the option. */
const IGNORED = ["$id", "$schema", "pattern", "format"];

/**
 * The form library asks which option of a `oneOf`, or which branch of an `if`, the data belongs to. This
 * interprets the schema to answer that, and needs no `eval`. It reports no errors, since the daemon does.
 */
export function matcherFor(root: RJSFSchema): ValidatorType {
  const validators = new Map<string, Validator>();
  return {
    validateFormData: () => ({ errors: [], errorSchema: {} }),
    rawValidation: () => ({}),
    isValid(schema, data) {
      if (data === undefined) return false;
      try {
        const key = stringifyJson(schema);
        const validator = validators.get(key) ?? validatorOf(schema, root);
        validators.set(key, validator);
        return validator.validate(JSON.parse(stringifyJson(data))).valid;
      } catch {
        // A reference that cannot be followed matches nothing.
        return false;
      }
    },
  };
}

function validatorOf(schema: RJSFSchema, root: RJSFSchema): Validator {
  const whole = JSON.parse(stringifyJson({ $defs: { root }, allOf: [schema] }), (key, value: unknown) => {
    if (typeof value !== "string") return value;
    if (key === "$ref") return value.replace(/^#/, "#/$$defs/root");
    return IGNORED.includes(key) ? undefined : value;
  });
  return new Validator(whole, "2019-09");
}
