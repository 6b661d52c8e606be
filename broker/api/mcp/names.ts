import { createHash } from "node:crypto";

const MAX_LENGTH = 64;
const DIGEST_LENGTH = 12;
const ENDS_IN_DIGEST = new RegExp(`_[0-9a-f]{${DIGEST_LENGTH}}$`);
/** What a long namespace keeps when the name is long too. */
const MIN_NAMESPACE_LENGTH = 16;

/**
 * A name that model APIs accept, which depends on the id alone. It is the id with `__` for each dot, if
 * that fits and reads back as the same id. Any other ends in a digest of the id, so no two are alike.
 */
export function safeName(id: string): string {
  const plain = id.replaceAll(".", "__");
  if (plain.length <= MAX_LENGTH && idOfPlainName(plain) === id && !ENDS_IN_DIGEST.test(plain)) return plain;
  const digest = createHash("sha256").update(id).digest("hex").slice(0, DIGEST_LENGTH);
  const room = MAX_LENGTH - DIGEST_LENGTH - 1;
  const namespace = plain.slice(0, id.indexOf("."));
  const rest = plain.slice(namespace.length);
  const kept = namespace.slice(0, Math.max(MIN_NAMESPACE_LENGTH, room - rest.length));
  return `${(kept + rest).slice(0, room)}_${digest}`;
}

/** The id that a dotted name is, or that a name without a digest stands for. */
export function idOfPlainName(name: string): string {
  return name.includes(".") ? name : name.replaceAll("__", ".");
}
