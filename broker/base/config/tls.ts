import type { TlsSetting } from "../network/endpoint.js";

const PATH = { type: "string", minLength: 1 };

export const TLS_SCHEMA = {
  if: { type: "string" },
  // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
  then: { const: "proxy", description: "proxy or { cert: FILE, key: FILE }" },
  else: {
    type: "object",
    description: "proxy or { cert: FILE, key: FILE }",
    additionalProperties: false,
    required: ["cert", "key"],
    properties: { cert: PATH, key: PATH, client_ca: PATH },
  },
};

export function resolveTls(
  setting: TlsSetting | undefined,
  absolute: (path: string) => string,
): TlsSetting | undefined {
  if (typeof setting !== "object") return setting;
  const { cert, key, client_ca } = setting;
  return { cert: absolute(cert), key: absolute(key), ...(client_ca && { client_ca: absolute(client_ca) }) };
}
