import { hash } from "node:crypto";
import { parseJson } from "#sdk/json-parse";

/** 96 bits of SHA-256. */
const LENGTH = 16;

export function shortHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, LENGTH);
}

/** Memories are identical when their stored records differ in nothing but the ids that they refer to. */
export function digestOf(recordJson: string): string {
  if (!/"(derivedFrom|supersedes)":/.test(recordJson)) return shortHash(recordJson);
  const { derivedFrom: _derivedFrom, supersedes: _supersedes, ...content } = parseJson(recordJson);
  return shortHash(JSON.stringify(content));
}
