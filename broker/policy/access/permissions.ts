import { ACT_AS_CALLER, CALL_PREFIX, CONFINED, matchesPatterns, type Permission } from "../../base/names.js";

export class Permissions {
  readonly list: readonly string[];
  readonly actsAsCaller: boolean;
  readonly isConfined: boolean;
  readonly #toolPatterns: readonly string[];
  readonly #lentTools: readonly string[];
  readonly #callsAll: boolean;

  /** `lent` names single tools, and holds whatever the patterns of `own` exclude. */
  constructor(own: readonly string[], lent: readonly string[] = []) {
    const list = [...own, ...lent];
    this.list = list;
    this.#lentTools = patternsIn(lent);
    this.actsAsCaller = list.includes(ACT_AS_CALLER);
    this.isConfined = list.includes(CONFINED);
    const patterns = patternsIn(own);
    this.#toolPatterns = own.includes("tools.call") ? ["*", ...patterns] : patterns;
    this.#callsAll = own.includes("tools.call") && patterns.length === 0;
  }

  /** `tools.call` counts as held when any tool may be called. */
  has(permission: Permission): boolean {
    return (
      this.list.includes(permission) ||
      (permission === "tools.call" && this.#toolPatterns.length + this.#lentTools.length > 0)
    );
  }

  mayCall(toolId: string): boolean {
    return this.#callsAll || matchesPatterns(this.#toolPatterns, toolId) || this.#lentTools.includes(toolId);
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

function patternsIn(list: readonly string[]): string[] {
  return list.filter((name) => name.startsWith(CALL_PREFIX)).map((name) => name.slice(CALL_PREFIX.length));
}
