/** Everything before an empty host. A path with an @ is more likely the rest of a password. */
const BEFORE_EMPTY_HOST = /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?(?=(?::\d+)?(?:\/[^?@]*)?(?:\?|$))/;

/**
 * libpq takes a user or a port with no host, as in `postgres://tenon@/tenon?host=/run/postgresql`, and the URL
 * standard does not. This puts the driver's default there, which `host=` overrides.
 */
export function withHost(url: string): string {
  if (URL.canParse(url)) return url;
  return url.replace(
    BEFORE_EMPTY_HOST,
    (start) => start + encodeURIComponent(process.env.PGHOST || "localhost"),
  );
}
