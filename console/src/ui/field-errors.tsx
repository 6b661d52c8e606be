import type { ReactNode } from "react";
import { TenonError } from "#sdk/errors";
import { Failed } from "./states.js";

function isAt(path: string, field: string): boolean {
  return `${path}/`.startsWith(`${field}/`);
}

/** What the daemon found wrong with a request's field, such as "/name", or with its items. */
export function errorAt(error: unknown, field: string): string | undefined {
  if (!(error instanceof TenonError)) return undefined;
  const messages = error.violations.filter(({ path }) => isAt(path, field)).map(({ message }) => message);
  return messages.join("; ").replace(/^[a-z]/, (letter) => letter.toUpperCase()) || undefined;
}

/** A form's failure, unless its fields show all of it. */
export function FormFailure({
  error,
  fields,
}: {
  readonly error: unknown;
  readonly fields: readonly string[];
}): ReactNode {
  if (!error) return null;
  const { violations } = TenonError.from(error);
  const isShown =
    violations.length > 0 && violations.every(({ path }) => fields.some((field) => isAt(path, field)));
  return isShown ? null : <Failed error={error} />;
}
