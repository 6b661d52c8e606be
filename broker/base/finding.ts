/** The outcome of one check of `tenon doctor`. A warning stops nothing that is set up to run. */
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
