// The names that users write, in config files, manifests and requests.

/** The names of plugins, clients and stacks. */
export const NAME_PATTERN = /^[a-z0-9][a-z0-9_-]{0,63}$/;
export const NAME_RULE = "1 to 64 of a-z, 0-9, _ and -, beginning with a letter or digit";

/** The id of a principal, as the source of something that it wrote. */
export const SOURCE_PATTERN = new RegExp(
  `^(?:operator|(?:plugin|client|trigger):${NAME_PATTERN.source.slice(1, -1)})$`,
);
export const SOURCE_RULE = '"operator", "plugin:<name>", "client:<name>" or "trigger:<name>"';

/** What a plugin gets when it names none. Released plugins rely on this list never growing. */
export const DEFAULT_PLUGIN_PERMISSIONS = [
  "memory.read",
  "memory.write",
  "trust.read",
  "trust.write",
  "graph.read",
  "graph.write",
  "llm",
  "import",
  "operations",
] as const;

export const DEFAULT_CLIENT_PERMISSIONS = [...DEFAULT_PLUGIN_PERMISSIONS, "tools.call"] as const;

export const PERMISSION_NAMES = [...DEFAULT_CLIENT_PERMISSIONS, "network"] as const;

/** Only a token that is expressly given it has it, besides the operator. */
export const APPROVE = "approve";

export type Permission = (typeof PERMISSION_NAMES)[number] | typeof APPROVE;

/** Not a name that a manifest can ask for: the operator grants it with a config key of its own. */
export const ACT_AS_CALLER = "act_as_caller";

/** Nor is this. It marks one that may only call its tools, and is lent what each needs for that call. */
export const CONFINED = "only";

export const CALL_PREFIX = "tools.call:";

/** Whether the text names a permission, or is `tools.call:` with a pattern of tool ids. */
export function isPermission(text: string): boolean {
  return PERMISSION_NAMES.some((name) => name === text) || /^tools\.call:[\w.*/-]+$/.test(text);
}

/** Whether the whole id fits a pattern in which `*` stands for any text. */
export function matchesPattern(pattern: string, id: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return id === pattern;
  if (!id.startsWith(first)) return false;
  let position = first.length;
  for (const part of middle) {
    const found = id.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return id.length - last.length >= position && id.endsWith(last);
}

/** Whether the id fits one of the patterns, and none of those that begin with "!". */
export function matchesPatterns(patterns: readonly string[], id: string): boolean {
  let isIncluded = false;
  for (const pattern of patterns) {
    if (!pattern.startsWith("!")) isIncluded ||= matchesPattern(pattern, id);
    else if (matchesPattern(pattern.slice(1), id)) return false;
  }
  return isIncluded;
}

/** Every id has a dot, so a pattern with neither that nor a star could fit none. */
export function isToolPattern(pattern: string): boolean {
  return /^!?[\w.*/-]+$/.test(pattern) && /[.*]/.test(pattern);
}

export const MEMORY_KINDS = ["episode", "belief", "value", "goal", "note", "relationship", "raw"] as const;
