import { ACT_AS_CALLER, CALL_PREFIX, CONFINED, matchesPattern, type Permission } from "../../base/names.js";

export class Permissions {
  readonly list: readonly string[];
  readonly actsAsCaller: boolean;
  readonly isConfined: boolean;
  readonly #toolPatterns: readonly string[];
  readonly #callsAll: boolean;

  constructor(list: readonly string[]) {
    this.list = list;
    this.actsAsCaller = list.includes(ACT_AS_CALLER);
    this.isConfined = list.includes(CONFINED);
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
