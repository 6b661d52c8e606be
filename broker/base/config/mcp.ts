/** The `mcp` section of config.yaml. */
export interface McpSection {
  allowed_hosts?: string[];
  allowed_origins?: string[];
}

export const MCP_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    allowed_hosts: { type: "array", items: { type: "string", format: "host-name" } },
    allowed_origins: { type: "array", items: { type: "string", format: "origin" } },
  } satisfies Record<keyof McpSection, object>,
};

/** Spelled as browsers send them. */
export interface McpSettings {
  readonly allowedHosts: readonly string[];
  readonly allowedOrigins: readonly string[];
}

export function resolveMcp({ allowed_hosts = [], allowed_origins = [] }: McpSection = {}): McpSettings {
  return {
    allowedHosts: allowed_hosts.map((host) => host.toLowerCase()),
    allowedOrigins: allowed_origins.map((text) => new URL(text)).map((url) => `${url.protocol}//${url.host}`),
  };
}
