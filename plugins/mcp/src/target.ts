import { Code, type PluginContext, TenonError } from "tenon-sdk";

type Texts = Readonly<Record<string, string>>;

export interface LocalTarget {
  readonly command: readonly [program: string, ...args: string[]];
  readonly cwd: string;
  readonly env?: Texts;
}

export interface RemoteTarget {
  readonly url: string;
  readonly headers?: Texts;
}

/** A manifest's `mcp` section. */
export type Target = LocalTarget | RemoteTarget;

/** Replaces each `${secret:KEY}`. */
export function withSecrets(target: Target, context: PluginContext): Target {
  const fill = (text: string): string =>
    text.replace(/\$\{secret:([^}]+)\}/g, (_, key: string) => secretOf(key, context));
  const fillAll = (texts: Texts = {}): Texts =>
    Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, fill(text)]));
  if ("url" in target) return { url: fill(target.url), headers: fillAll(target.headers) };
  const [program, ...args] = target.command;
  return { command: [program, ...args.map(fill)], cwd: target.cwd, env: fillAll(target.env) };
}

function secretOf(key: string, context: PluginContext): string {
  const secret = context.getSecret(key);
  if (secret !== undefined) return secret;
  const { pluginName } = context;
  throw new TenonError(
    Code.FailedPrecondition,
    `The secret ${key} is not set. Run "tenon secret set ${pluginName} ${key}", ` +
      `or name its source under plugins.${pluginName}.secrets in config.yaml`,
  );
}
