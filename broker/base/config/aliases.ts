import { brokerError } from "../errors.js";

export const ALIASES_SCHEMA = {
  type: "object",
  propertyNames: { type: "string", format: "tool-id" },
  additionalProperties: { type: "string", format: "alias" },
};

/** The aliases by tool id. No two tools may share one. */
export function resolveAliases(section: Record<string, string>, file: string): Map<string, string> {
  const owners = new Map<string, string>();
  for (const [id, alias] of Object.entries(section)) {
    const owner = owners.get(alias);
    if (owner) {
      const message = `${file}: aliases: ${owner} and ${id} both have the alias "${alias}"`;
      throw brokerError("INVALID_FILE", message);
    }
    owners.set(alias, id);
  }
  return new Map(Object.entries(section));
}
