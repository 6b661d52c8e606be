const ISOLATIONS = ["strict", "none"] as const;

export type Isolation = (typeof ISOLATIONS)[number];

/** What the operator lets one plugin reach from its sandbox, besides what all can. */
export interface SandboxPaths {
  readonly read: readonly string[];
  readonly write: readonly string[];
}

const PATHS = { type: "array", items: { type: "string", minLength: 1 } };

export const ISOLATION_SCHEMA = { type: "string", enum: ISOLATIONS };
export const SANDBOX_PATHS_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: { read: PATHS, write: PATHS },
};
