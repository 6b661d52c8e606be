// A step's call with its workflow's secrets. They are in no row: each attempt fills them in as the call leaves.
import { TenonError } from "#sdk/errors";
import { brokerError, hasReason, tooLarge } from "../../base/errors.js";
import { encodingsOf, maskSecrets, redactJson } from "../../base/json/masking.js";
import { allowanceForLength, type RunTask, type Task } from "../../base/workers/task.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { Tool } from "../../tools/tool.js";

export interface SecretUse {
  /** The workflow's id as a tool. */
  readonly owner: string;
  /** The only principal that may get the secrets. */
  readonly provider: string;
  /** The spans of the input's text that the workflow's own placeholders take, in order. */
  readonly slots: readonly { readonly start: number; readonly end: number; readonly key: string }[];
  /** All that the workflow uses. A plugin may give back in one step what it got in another. */
  readonly keys: readonly string[];
}

export const MASK_JSON: Task<{ json: string; masked: readonly string[] }, string> = {
  at: ["jobs/operations/secret-calls", "MASK_JSON"],
  run: ({ json, masked }) => redactJson(json, (text) => maskSecrets(text, masked)),
  allowance: ({ json }) => 1 + 4 * allowanceForLength(json.length),
  overLimit(limit) {
    throw tooLarge(`The secrets in the output could not be masked within ${limit}`, { mayHaveRun: true });
  },
};

/** `call` is given the function that makes the input for the tool that is about to get it. */
export async function callWithSecrets(
  { inputJson, use }: { inputJson: string; use: SecretUse },
  call: (fill: (tool: Tool) => string) => Promise<string>,
  { secrets, run }: { secrets: Secrets; run: RunTask },
): Promise<string> {
  const { owner, provider, slots, keys } = use;
  const values = new Map(keys.map((key) => [key, secrets.get(owner, key)]));
  const masked = [...values.values()]
    .flatMap((value) => encodingsOf(value ?? ""))
    .sort((a, b) => b.length - a.length);
  const fill = (tool: Tool): string => {
    if (slots.length > 0 && tool.provider.principalId !== provider) {
      throw brokerError(
        "SECRET_WITHHELD",
        `${tool.id} now comes from ${tool.provider.principalId}, and ${owner} gives its secrets only to ${provider}. To change that, add the workflow again`,
      );
    }
    const pieces = slots.map(({ start, key }, index) => {
      const value = values.get(key);
      if (value === undefined)
        throw brokerError(
          "SECRET_MISSING",
          `The secret ${key} is not set. Set it with "tenon secret set ${owner} ${key} --keep"`,
        );
      tool.provider.mask?.(value);
      return inputJson.slice(slots[index - 1]?.end ?? 0, start) + JSON.stringify(value).slice(1, -1);
    });
    return pieces.join("") + inputJson.slice(slots.at(-1)?.end ?? 0);
  };
  const json = await call(fill).catch((thrown: unknown) => {
    if (slots.length > 0 && hasReason(thrown, "INVALID_INPUT")) throw withoutQuotes(thrown as TenonError);
    throw thrown;
  });
  return run(MASK_JSON, { json, masked });
}

/** A violation may quote a piece of a secret, which masking would miss. A plugin's own errors are masked as they come. */
function withoutQuotes(error: TenonError): TenonError {
  const violations = error.violations.map(({ path }) => ({ path, message: "does not fit the schema" }));
  const paths = [...new Set(violations.map(({ path }) => path || "/"))].join(", ");
  const message = `With its secrets filled in, the input does not fit the tool's schema at ${paths}`;
  return new TenonError(error.code, message, { reason: error.reason, violations });
}
