// What is wrong around a workflow whose file is sound.
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { Definition } from "./definition.js";
import { TOOL_PREFIX } from "./format.js";
import type { Added } from "./library.js";

export function missingSecrets(
  { name, secretKeys, triggers }: Pick<Definition, "name" | "secretKeys" | "triggers">,
  secrets: Secrets,
): string[] {
  const owner = TOOL_PREFIX + name;
  const needed = new Set([...secretKeys, ...triggers.flatMap(({ entry }) => entry.webhook?.secret ?? [])]);
  return [...needed]
    .filter((key) => !secrets.has(owner, key))
    .map(
      (key) =>
        `The secret ${key} of ${owner} is missing. Set it with "tenon secret set ${owner} ${key} --keep"`,
    );
}

export function leakingSteps({ steps }: Definition): string[] {
  return [...steps.values()]
    .filter(({ mayLeakSecret }) => mayLeakSecret)
    .map(
      ({ id }) =>
        `Step ${id} has a secret and takes its URL from the input, so whoever gives that chooses who gets the secret`,
    );
}

/** `providerOf` gives the principal that provides a tool now. */
export function problemsOf(
  { definition, tool, bindings }: Added,
  secrets: Secrets,
  providerOf: (toolId: string) => string | undefined,
): string[] {
  const tools = new Set(Array.from(definition.steps.values(), ({ entry }) => entry.tool));
  const missing = [...tools].filter((id) => providerOf(id) === undefined);
  const displaced = Object.entries(bindings?.providers ?? {}).filter(
    ([id, was]) => (providerOf(id) ?? was) !== was,
  );
  return [
    ...(missing.length > 0
      ? [`${tool.id} cannot run, since these tools are missing: ${missing.join(", ")}`]
      : []),
    ...displaced.map(
      ([id, was]) =>
        `${tool.id} gives its secrets only to ${was}, and ${id} now comes from ${providerOf(id)}`,
    ),
    ...(bindings ? missingSecrets(definition, secrets) : []),
  ];
}
