import { nameOf } from "./postgres/errors.js";

export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** A file or a URL as it may be shown, with no password. */
export function nameOfDatabase(location: string): string {
  return isPostgresUrl(location) ? nameOf(location) : location;
}
