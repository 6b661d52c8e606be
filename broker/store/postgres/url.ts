import { withHost } from "../../base/config/database-url.js";

export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** The URL without its user, password and options, for messages. */
export function nameOf(url: string): string {
  const { protocol, host, pathname } = new URL(withHost(url));
  return `${protocol}//${host}${pathname}`;
}
