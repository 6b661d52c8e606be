import { fromPointer, type JsonObject, valueAt } from "../../../../../broker/base/json/values.js";
import { jsonProblem, parseJson } from "../../../text/json.js";
import { asText, objectOf } from "./file.js";
import { member } from "./references.js";

/** A value that a field can refer to. */
export interface Choice {
  readonly label: string;
  readonly expression: string;
  /** Its type, or a word on it. */
  readonly hint: string;
}

const MAX_DEPTH = 2;
const MAX_CHOICES = 40;

/** A step's whole output, and the parts of it that its tool's schema names. */
export function outputChoices(step: JsonObject, schemaJson: string): Choice[] {
  const whole = member("steps", asText(step.id));
  const schema = jsonProblem(schemaJson) ? {} : objectOf(parseJson(schemaJson));
  if (!step.for_each)
    return [
      { label: "The whole output", expression: whole, hint: "object" },
      ...memberChoices(schema, whole),
    ];
  return [
    { label: "All outputs", expression: whole, hint: "array" },
    ...memberChoices(schema, "each").map(({ label, expression }) => ({
      label: `Each ${label}`,
      expression: `${whole}.map(each, ${expression})`,
      hint: "array",
    })),
  ];
}

/** The properties that a schema gives to the value of the expression `of`. */
export function memberChoices(root: JsonObject, of: string): Choice[] {
  const resolved = (schema: JsonObject): JsonObject =>
    typeof schema.$ref === "string" ? objectOf(valueAt(root, fromPointer(schema.$ref))) : schema;
  const below = (schema: JsonObject, keys: readonly string[]): Choice[] =>
    Object.entries(keys.length < MAX_DEPTH ? objectOf(schema.properties) : {})
      .slice(0, MAX_CHOICES)
      .flatMap(([key, given]) => {
        const [path, each] = [[...keys, key], resolved(objectOf(given))];
        const expression = path.reduce((text, part) => member(text, part), of);
        const hint = [each.type ?? []].flat().map(asText).join(" or ");
        return [{ label: path.join("."), expression, hint }, ...below(each, path)];
      });
  return below(resolved(root), []).slice(0, MAX_CHOICES);
}
