import { existsSync } from "node:fs";
import { inspect } from "node:util";
import { Code, type RawJson, rawJson, TenonError, type Tool, type ToolContext } from "tenon-sdk";
import { diagnose, sandboxHint } from "./diagnose.js";
import { type Exit, runProgram } from "./run.js";
import { type Program, settingsOf } from "./settings.js";
import { Stderr } from "./stderr.js";

/** How a shell, or env, says that it did not find a program. */
const NOT_FOUND_CODE = 127;

export function programTool(program: Program): Tool {
  const { traits, inputSchemaJson, outputSchemaJson, examplesJson } = program;
  return {
    ...traits,
    input: inputSchemaJson ? opaqueSchema(inputSchemaJson) : undefined,
    output: outputSchemaJson ? opaqueSchema(outputSchemaJson) : undefined,
    examples: examplesJson.map(rawJson),
    run: (_input: unknown, context: ToolContext) => call(program, context),
  };
}

/** The SDK registers it as written. Looking into it for binary values finds none, so a program gets base64 as text. */
function opaqueSchema(json: string): object {
  return Object.assign(rawJson(json), { toJSON: () => ({}) });
}

/** It is logged without a stack trace, which would be this plugin's and not the program's. */
export function failure(code: Code, message: string, detailsJson = ""): TenonError {
  return Object.assign(new TenonError(code, message, { detailsJson }), { [inspect.custom]: () => message });
}

async function call(program: Program, context: ToolContext): Promise<RawJson | { text: string }> {
  const { pluginName, log } = context;
  const { maxPayloadBytes, killTimeoutMs } = settingsOf(context);
  const [name] = program.run;
  const problem = await diagnose(program, pluginName);
  if (problem) throw failure(Code.FailedPrecondition, problem);

  const { args, env, secrets } = invocationOf(program, context);
  const overflow = new AbortController();
  const stderr = new Stderr((line) => log.info("%s", line));
  const stdout: Buffer[] = [];
  let bytes = 0;
  const exit = await runProgram(name, args, {
    env,
    input: `${context.inputJson || "{}"}\n`,
    signal: AbortSignal.any([context.signal, overflow.signal]),
    killTimeoutMs,
    onStderr: (text) => stderr.add(text),
    onStdout(chunk) {
      bytes += chunk.length;
      if (bytes <= maxPayloadBytes) stdout.push(chunk);
      else overflow.abort();
    },
  }).catch((error: NodeJS.ErrnoException) => {
    throw failure(Code.FailedPrecondition, `${name} could not be run: ${explainSpawnError(error)}`);
  });
  stderr.close();

  context.signal.throwIfAborted();
  if (overflow.signal.aborted) {
    const message = `${name} wrote more than ${maxPayloadBytes} bytes to stdout (limits.max_payload_bytes)`;
    throw failure(Code.ResourceExhausted, message);
  }
  if (exit.code === 0) return outputOf(Buffer.concat(stdout).toString());
  const isMissing = exit.code === NOT_FOUND_CODE || args.some((arg) => arg[0] === "/" && !existsSync(arg));
  const message = `${name} ${describeExit(exit)}: ${stderr.end(secrets) || "it wrote nothing to stderr"}`;
  const details = exit.signal ? { signal: exit.signal } : { exit_code: exit.code };
  throw failure(Code.Unknown, message + (isMissing ? sandboxHint(pluginName) : ""), JSON.stringify(details));
}

interface Invocation {
  readonly args: string[];
  readonly env: NodeJS.ProcessEnv;
  /** The values that were put in place of `${secret:KEY}`. */
  readonly secrets: ReadonlySet<string>;
}

function invocationOf({ run, env }: Program, context: ToolContext): Invocation {
  const secrets = new Set<string>();
  const fill = (text: string): string =>
    text.replace(/\$\{secret:([^}]+)\}/g, (_, key: string) => {
      const secret = context.getSecret(key);
      if (secret === undefined) {
        const remedy = `Run "tenon secret set ${context.pluginName} ${key}"`;
        throw failure(Code.FailedPrecondition, `The secret ${key} is not set. ${remedy}`);
      }
      secrets.add(secret);
      return secret;
    });
  // A program gets no way back to the broker.
  const { TENON_ADDRESS: _address, TENON_TOKEN: _token, TENON_PROGRAMS: _own, ...inherited } = process.env;
  return {
    args: run.slice(1).map(fill),
    env: {
      ...inherited,
      ...Object.fromEntries(Object.entries(env).map(([key, text]) => [key, fill(text)])),
      TENON_CONFIG: settingsOf(context).configJson,
      TENON_DATA_DIR: context.getDataDir(),
    },
    secrets,
  };
}

/** An object is passed on as the program wrote it, so that its numbers stay exact. */
function outputOf(text: string): RawJson | { text: string } {
  const json = text.trim();
  if (!json.startsWith("{")) return { text };
  try {
    JSON.parse(json);
    return rawJson(json);
  } catch {
    return { text };
  }
}

function describeExit({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

function explainSpawnError({ code, message }: NodeJS.ErrnoException): string {
  if (code === "E2BIG")
    return "its arguments, its environment or the plugin's config are too large for the system";
  // Node's own message quotes the value, which may be a secret.
  if (code === "ERR_INVALID_ARG_VALUE") return "an argument or an environment variable holds a NUL character";
  return message;
}
