import { type RawJson, rawJson } from "tenon-sdk";
import { objectOf } from "./json-text.js";

/** A tool's result, from the JSON text of each member. */
export function resultOf(members: Readonly<Record<string, string>>): RawJson {
  return rawJson(objectOf(Object.entries(members)));
}
