import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { FieldChecks } from "../../base/field-checks.js";
import { NAME_PATTERN } from "../../base/names.js";
import { OPERATOR, type Principal } from "../../policy/access/principal.js";

/** A bare name would match nothing, and look as if that plugin had written nothing. */
export function checkSource(source: string | undefined, checks: FieldChecks): void {
  if (source === undefined || source === OPERATOR.id) return;
  const name = /^(?:plugin|client):(.*)$/.exec(source)?.[1] ?? "";
  if (!NAME_PATTERN.test(name))
    checks.fail("source", 'must be "plugin:<name>", "client:<name>" or "operator"');
}

/** Whose writing a change may touch. Only for the operator can that be another's, or undefined for everyone's. */
export function ownSource(principal: Principal, named: string | undefined): string | undefined {
  if (principal.kind === "operator") return named;
  if (named !== undefined && named !== principal.id) throw notOwn(principal, `those of ${named}`);
  return principal.id;
}

export function notOwn({ id }: Principal, what: string): TenonError {
  return brokerError("MEMORY_NOT_OWN", `${id} may change or forget only its own memories, not ${what}`);
}
