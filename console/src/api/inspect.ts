/** Stands in for node:util, with which the SDK's errors describe a thrown value that is no Error. */
export function inspect(value: unknown): string {
  return String(value);
}
