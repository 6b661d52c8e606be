// Turns text into a vector with an ONNX model. It blocks, so only main.ts runs it.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { decode } from "#decode";
import { type LocalModel, SETTINGS, TOKENIZER, weightsIn } from "../../base/config/local-models.js";
import type { JsonObject } from "../../base/json/values.js";

export interface Embedding {
  readonly vector: number[];
  readonly tokens: number;
}

// As much of the two libraries as is used. They are installed later, and so are their own types.
interface Tensor {
  readonly dims: readonly number[];
  readonly data: Float32Array;
}
interface Runtime {
  Tensor: new (type: "int64", data: BigInt64Array, dims: number[]) => Tensor;
  InferenceSession: {
    create(
      path: string,
      options: object,
    ): Promise<{ inputNames: string[]; run(feeds: object): Promise<Record<string, Tensor>> }>;
  };
}
interface Tokenizers {
  Tokenizer: new (tokenizer: object, settings: object) => { encode(text: string): { ids: number[] } };
}

/** Time grows with the square of the length, and a query waits for the text before it. */
const MAX_TOKENS = 512;

export async function loadModel({
  dir,
  runtimeDir,
}: LocalModel): Promise<(text: string) => Promise<Embedding>> {
  const weights = weightsIn(dir);
  if (!weights || !existsSync(join(dir, TOKENIZER)))
    throw new Error(`${dir} lacks ${weights ? TOKENIZER : "model.onnx"}`);
  if (!existsSync(runtimeDir)) throw new Error("its runtime is not installed");
  const installed = createRequire(join(runtimeDir, "package.json"));
  const { Tensor, InferenceSession }: Runtime = installed("onnxruntime-node");
  const { Tokenizer }: Tokenizers = installed("@huggingface/tokenizers");
  const read = (path: string): JsonObject =>
    existsSync(join(dir, path)) ? JSON.parse(decode(readFileSync(join(dir, path)))) : {};
  const settings = read(SETTINGS.tokenizer);
  const tokenizer = new Tokenizer(read(TOKENIZER), settings);
  const maxTokens = Math.min(Number(settings.model_max_length) || MAX_TOKENS, MAX_TOKENS);
  const takesFirst = read(SETTINGS.pooling).pooling_mode_cls_token === true;
  const session = await InferenceSession.create(weights, { intraOpNumThreads: 1, interOpNumThreads: 1 });

  return async (text) => {
    const { ids } = tokenizer.encode(text);
    // The last token marks the end, and stays.
    ids.splice(maxTokens - 1, ids.length - maxTokens);
    const inputs: Record<string, number[]> = { input_ids: ids, attention_mask: ids.map(() => 1) };
    const feeds = session.inputNames.map((name) => [
      name,
      new Tensor("int64", BigInt64Array.from(inputs[name] ?? ids.map(() => 0), BigInt), [1, ids.length]),
    ]);
    const outputs = await session.run(Object.fromEntries(feeds));
    const output = outputs.sentence_embedding ?? outputs.last_hidden_state ?? outputs.token_embeddings;
    if (!output)
      throw new Error(`it is no embedding model, since it gives ${Object.keys(outputs).join(", ")}`);
    return { vector: pooled(output, takesFirst), tokens: ids.length };
  };
}

/** The mean of the tokens' vectors, or the first of them, at a length of 1. */
function pooled({ dims, data }: Tensor, takesFirst: boolean): number[] {
  const width = dims.at(-1) ?? 0;
  const sums = new Array<number>(width).fill(0);
  for (const [index, value] of (takesFirst ? data.subarray(0, width) : data).entries())
    sums[index % width] = (sums[index % width] ?? 0) + value;
  const length = Math.hypot(...sums) || 1;
  return sums.map((sum) => sum / length);
}
