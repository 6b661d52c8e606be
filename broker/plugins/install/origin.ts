/** Where a plugin's code can be fetched from, now and for an update. The cases are those of AddPluginRequest. */
export interface Origin {
  readonly case: "path" | "gitUrl" | "archiveUrl" | "npm" | "pypi";
  readonly value: string;
}

export const ARCHIVE_SUFFIX = /\.(tgz|tar\.gz)$/i;

/** As in https://me:12/34@host/a.git, which parses with "me:12" as its host and port. */
const SLASH_IN_PASSWORD = /^[^/]*\/\/[^/]*:[^/]*\/[^?#]*[^/?#]@[^/?#@]*\//;

/** As it would be given to `plugin add`, but without credentials. */
export function describeOrigin({ case: kind, value }: Origin): string {
  if (kind === "path") return value;
  if (kind === "gitUrl" || kind === "archiveUrl") return withoutCredentials(value);
  // A registry's name has no colon, but what was given for one may be a URL.
  return `${kind}:${value.includes(":") ? withoutCredentials(value) : value}`;
}

/** A URL may carry a credential before its host or in its query. */
function withoutCredentials(url: string): string {
  const [scheme = ""] = /^[\w+.-]+:\/\//.exec(url) ?? [];
  // In a URL that is not well formed, a password may hold any character.
  const userInfo = scheme && URL.canParse(url) && !SLASH_IN_PASSWORD.test(url) ? /^[^/]*@/ : /^.*@/s;
  return (
    scheme +
    url
      .slice(scheme.length)
      .replace(userInfo, "")
      .replace(/\?[^#]*/s, "")
  );
}
