/** The daemon's environment holds its user's secrets, so a plugin gets only what any program needs. */
const INHERITED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME",
    "LANG|LANGUAGE|LC_[A-Z]+|TZ",
    "TMPDIR|TMP|TEMP",
    "(CARGO|RUSTUP)_HOME",
    "(HTTP|HTTPS|ALL|NO)_PROXY|(http|https|all|no)_proxy",
    "SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT",
    "GIT_SSL_CAINFO|GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
  ].join("|")})$`,
);

export function inheritedEnvironment(): Record<string, string> {
  const allowed = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return Object.fromEntries(allowed.map(([name, value]) => [name, value ?? ""]));
}
