/** In the order of the answer. A share is the group's part of the budget, in percent, when all want more. */
export const MEMORY_GROUPS = [
  { name: "values", kind: "value", share: 15 },
  { name: "beliefs", kind: "belief", share: 20 },
  { name: "goals", kind: "goal", share: 15 },
  { name: "episodes", kind: "episode", share: 15 },
  { name: "notes", kind: "note", share: 10 },
  { name: "relationships", kind: "relationship", share: 10 },
] as const;

export const PLUGINS_SHARE = 15;

export type LoadedKind = (typeof MEMORY_GROUPS)[number]["kind"];

/** What a plugin adds, as a JSON object. */
export interface PluginPart {
  readonly plugin: string;
  readonly json: string;
}

export interface MissingPart {
  readonly plugin: string;
  readonly reason: "failed" | "late" | "malformed" | "too_large" | "distrusted" | "nested";
  readonly message: string;
}

export type PluginAnswer = PluginPart | MissingPart;
