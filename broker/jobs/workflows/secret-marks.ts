// Tells a workflow's own `${secret:KEY}` from the same text in a value that it was given. As a step's input is
// rendered, its own get a random mark, which nobody else can know. The marks then give way to their positions.
import type { YamlPath } from "../../base/config/yaml-problems.js";
import { valueAt } from "../../base/json/values.js";
import type { SecretUse } from "../operations/secret-calls.js";

const PLACEHOLDER = /\$\{secret:([\w.-]{1,128})\}/g;
const NAMES_A_PLACE = /ur[li]s?$|endpoint$|host(name)?$|address$/i;
const FIXED_ORIGIN = /^([a-z]+:\/\/[^/?#{]+[/?#]|\$\{secret:[^}]+\}\/)/i;

export function secretsIn(text: string): string[] {
  return Array.from(text.matchAll(PLACEHOLDER), ([, key = ""]) => key);
}

export function markSecrets(text: string, mark: string | undefined): string {
  return mark === undefined ? text : text.replace(PLACEHOLDER, `${mark}$&`);
}

/** Takes the marks out of a rendered input. */
export function findSlots(
  markedJson: string,
  mark: string,
): { inputJson: string; slots: SecretUse["slots"] } {
  const [first = "", ...rest] = markedJson.split(mark);
  let position = first.length;
  const slots = rest.map((piece) => {
    const start = position;
    const length = piece.indexOf("}") + 1;
    position += piece.length;
    return { start, end: start + length, key: secretsIn(piece.slice(0, length))[0] ?? "" };
  });
  return { inputJson: first + rest.join(""), slots };
}

/** Whether the text at the path, which has an expression in it, is a URL whose host that may choose. */
export function hasOpenHost(input: unknown, path: YamlPath): boolean {
  const name = path.findLast((key) => typeof key === "string") ?? "";
  return NAMES_A_PLACE.test(String(name)) && !FIXED_ORIGIN.test(String(valueAt(input, path)));
}
