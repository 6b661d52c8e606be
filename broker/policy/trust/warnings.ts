import { nearest } from "../../base/nearest.js";
import { namesPrincipal } from "./trust.js";

/** Why an assessment of the entity may not do what the operator meant, given the ids of the known principals. */
export function entityWarnings(entity: string, principals: readonly string[]): string[] {
  if (principals.includes(entity)) return [];
  if (namesPrincipal(entity)) {
    // The name counts for more than the kind, which is as easy to get wrong.
    const [name] = nearest(nameOf(entity), principals.map(nameOf));
    const [meant] = nearest(
      entity,
      principals.filter((id) => nameOf(id) === name),
    );
    const hint = meant ? `. The nearest is ${meant}` : "";
    return [`${entity} is no known principal, so this has no effect until one has that name${hint}`];
  }
  const meant = principals.filter((id) => nameOf(id).toLowerCase() === entity.trim().toLowerCase());
  if (meant.length === 0) return [];
  return [
    `"${entity}" is not a principal, so this changes nobody's rights. Did you mean ${meant.join(" or ")}?`,
  ];
}

function nameOf(principalId: string): string {
  return principalId.slice(principalId.indexOf(":") + 1);
}
