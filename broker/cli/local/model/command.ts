import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { AdminService } from "#gen/admin";
import { Config } from "../../../base/config/config.js";
import {
  DEFAULT_MODEL,
  isHubName,
  type LocalModel,
  localModel,
  TOKENIZER,
  weightsIn,
} from "../../../base/config/local-models.js";
import { currentHome } from "../../../base/home/home.js";
import { runningDaemon } from "../../../base/home/pid-file.js";
import { withDaemon } from "../../client/connection.js";
import { usageError } from "../../terminal/failure.js";
import { note, print } from "../../terminal/output.js";

interface AddOptions {
  readonly queryPrefix?: string;
  readonly documentPrefix?: string;
}

export function addCommands(program: Command): void {
  program
    .command("model")
    .description("run an embedding model on this machine")
    .command("add")
    .description("fetch an ONNX model and make it the embedding model, so that search finds by meaning")
    .argument("[model]", `its name on Hugging Face, or its folder (default: ${DEFAULT_MODEL})`)
    .option("--query-prefix <text>", "what the model's card says to put before a query")
    .option("--document-prefix <text>", "and before a document")
    .action(add);
}

async function add(given: string | undefined, options: AddOptions, command: Command): Promise<void> {
  if (process.env.TENON_ADDRESS)
    throw usageError("A model is added on the daemon's own machine, so unset TENON_ADDRESS");
  const home = currentHome();
  // A file that cannot be changed should not cost a download first.
  const config = Config.load(home);
  const model = localModel(nameOf(given ?? DEFAULT_MODEL), home.cacheDir);
  const { fetchModel, installRuntime } = await import("./fetch.js");
  await fetchModel(model);
  await installRuntime(model);
  const dimensions = await dimensionsOf(model, config.llm.timeoutMs);
  const before = config.llm.embedding?.model ?? config.llm.localEmbedding?.model;
  config.useLocalModel(model.model, { query: options.queryPrefix, document: options.documentPrefix });
  if (runningDaemon(home)) {
    const { failures } = await withDaemon(command, (daemon) => daemon.stub(AdminService).reloadConfig({}));
    for (const failure of failures) note(`warning: ${failure}`);
  }
  const replacing = before && before !== model.model ? `, in place of ${before}` : "";
  await print(`${model.model} (${dimensions} dimensions) is the embedding model${replacing}`);
  await print(
    runningDaemon(home)
      ? 'What is stored gets embedded in the background, and "tenon status" shows how far that is'
      : 'No daemon is running. "tenon start" starts one, which embeds what is stored',
  );
}

/** A folder that exists comes before a name on Hugging Face. */
function nameOf(given: string): string {
  if (!existsSync(given)) {
    if (isHubName(given)) return given;
    throw usageError(`"${given}" is neither a folder nor a name on Hugging Face, such as ${DEFAULT_MODEL}`);
  }
  const dir = resolve(given);
  if (statSync(dir).isDirectory() && weightsIn(dir) && existsSync(resolve(dir, TOKENIZER))) return dir;
  throw usageError(
    `${dir} is not a model's folder, which has ${TOKENIZER}, and model.onnx or onnx/model.onnx`,
  );
}

/** Trying it here keeps a model that does not work out of config.yaml. */
async function dimensionsOf(model: LocalModel, timeoutMs: number): Promise<number> {
  const { ModelProcess } = await import("../../../models/local/model-process.js");
  const trial = new ModelProcess(model);
  try {
    return (await trial.embed("hello", { priority: 0, timeoutMs, signal: new AbortController().signal }))
      .vector.length;
  } finally {
    trial.close();
  }
}
