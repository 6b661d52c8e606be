/** One thing about a plugin. A warning is a flaw that the broker puts up with, and a note is no flaw. */
export interface Finding {
  readonly severity: "error" | "warning" | "note";
  readonly problem: string;
  readonly remedy: string;
}

export interface CheckResult {
  readonly check: string;
  /** A check is skipped when the plugin did not get far enough for it. */
  readonly outcome: "passed" | "warned" | "failed" | "skipped";
  readonly findings: readonly Finding[];
}

export function fault(problem: string, remedy: string): Finding {
  return { severity: "error", problem, remedy };
}

export function warning(problem: string, remedy: string): Finding {
  return { severity: "warning", problem, remedy };
}

export function remark(problem: string, remedy: string): Finding {
  return { severity: "note", problem, remedy };
}

export function resultOf(check: string, findings: readonly Finding[]): CheckResult {
  if (findings.every(({ severity }) => severity === "note")) return { check, outcome: "passed", findings };
  const failed = findings.some(({ severity }) => severity === "error");
  return { check, outcome: failed ? "failed" : "warned", findings };
}
