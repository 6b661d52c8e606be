import { createHash } from "node:crypto";

const MAX_NAME_LENGTH = 64;
/** Any less would leave little beside the digest. */
const MIN_NAME_LENGTH = 32;
export const NAME_LENGTH_RULE = `a number from ${MIN_NAME_LENGTH} to ${MAX_NAME_LENGTH}`;
export const FIND_TOOLS = "find_tools";
export const CALL_TOOL = "call_tool";
const DIGEST_LENGTH = 12;
const ENDS_IN_DIGEST = new RegExp(`_[0-9a-f]{${DIGEST_LENGTH}}$`);
/** What a long namespace keeps when the name is long too. */
const MIN_NAMESPACE_LENGTH = 16;

/**
 * A name that model APIs accept, which depends on the id alone. It is the id with `__` for each dot, if
 * that fits and reads back as the same id. Any other ends in a digest of the id, so no two are alike.
 */
export function safeName(id: string, maxLength = MAX_NAME_LENGTH): string {
  const plain = id.replaceAll(".", "__");
  if (plain.length <= maxLength && idOfPlainName(plain) === id && !ENDS_IN_DIGEST.test(plain)) return plain;
  const digest = createHash("sha256").update(id).digest("hex").slice(0, DIGEST_LENGTH);
  const room = maxLength - DIGEST_LENGTH - 1;
  const namespace = plain.slice(0, id.indexOf("."));
  const rest = plain.slice(namespace.length);
  const kept = namespace.slice(0, Math.max(Math.min(MIN_NAMESPACE_LENGTH, room >> 1), room - rest.length));
  return `${(kept + rest).slice(0, room)}_${digest}`;
}

/** The id that a dotted name is, or that a name without a digest stands for. */
export function idOfPlainName(name: string): string {
  return name.includes(".") ? name : name.replaceAll("__", ".");
}

/** The longest name that a user asks for, if the text is one that can be kept to. */
export function nameLengthIn(text: string): number | undefined {
  const length = /^\d+$/.test(text) ? Number(text) : 0;
  return length >= MIN_NAME_LENGTH && length <= MAX_NAME_LENGTH ? length : undefined;
}
