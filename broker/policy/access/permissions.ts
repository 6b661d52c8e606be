import { ACT_AS_CALLER, CALL_PREFIX, type Permission } from "../../base/names.js";

/** Whether the whole id fits a pattern in which `*` stands for any text. */
export function matchesPattern(pattern: string, id: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return id === pattern;
  if (!id.startsWith(first)) return false;
  let position = first.length;
  for (const part of middle) {
    const found = id.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return id.length - last.length >= position && id.endsWith(last);
}

export class Permissions {
  readonly list: readonly string[];
  readonly actsAsCaller: boolean;
  readonly #toolPatterns: readonly string[];
  readonly #callsAll: boolean;

  constructor(list: readonly string[]) {
    this.list = list;
    this.actsAsCaller = list.includes(ACT_AS_CALLER);
    this.#callsAll = list.includes("tools.call");
    this.#toolPatterns = list
      .filter((name) => name.startsWith(CALL_PREFIX))
      .map((name) => name.slice(CALL_PREFIX.length));
  }

  /** `tools.call` counts as held when any tool may be called. */
  has(permission: Permission): boolean {
    return this.list.includes(permission) || (permission === "tools.call" && this.#toolPatterns.length > 0);
  }

  mayCall(toolId: string): boolean {
    return this.#callsAll || this.#toolPatterns.some((pattern) => matchesPattern(pattern, toolId));
  }

  /** Gives the permissions in `wanted` that would allow more than these do. */
  lacking(wanted: readonly string[]): string[] {
    return wanted.filter((name) =>
      name.startsWith(CALL_PREFIX)
        ? !this.mayCall(name.slice(CALL_PREFIX.length))
        : !this.list.includes(name),
    );
  }
}
