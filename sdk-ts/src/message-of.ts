import { inspect } from "node:util";

export function messageOf(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.message || thrown.name;
  // String() says nothing of an object, and throws on one with no prototype.
  return typeof thrown === "object" ? inspect(thrown) : String(thrown);
}
