/** The outcome of one check. A warning stops nothing that is set up to run. */
export interface Finding {
  readonly check: string;
  readonly status: "ok" | "warning" | "fault";
  readonly message: string;
  readonly remedy?: string;
}

export function ok(check: string, message: string): Finding {
  return { check, status: "ok", message };
}

export function warning(check: string, message: string, remedy: string): Finding {
  return { check, status: "warning", message, remedy };
}

export function fault(check: string, message: string, remedy: string): Finding {
  return { check, status: "fault", message, remedy };
}

/** For something that is missing: a fault only if some plugin needs it. */
export function lack(check: string, message: string, remedy: string, neededBy: readonly string[]): Finding {
  return neededBy.length > 0
    ? fault(check, `${message}. Needed by: ${neededBy.join(", ")}`, remedy)
    : warning(check, `${message}. No plugin is held up by that`, remedy);
}
