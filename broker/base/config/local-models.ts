// Where the models that run on this machine are, and what runs them.
import { existsSync } from "node:fs";
import { join } from "node:path";

export const DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2";
/** `tenon model add` installs these, so that the base install does not grow by 290 MB. */
export const RUNTIME_PACKAGES = { "onnxruntime-node": "1.31.1", "@huggingface/tokenizers": "0.2.0" };
/** Where a model's weights may be, the smallest first. */
export const WEIGHTS = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
export const TOKENIZER = "tokenizer.json";
export const SETTINGS = { tokenizer: "tokenizer_config.json", pooling: "1_Pooling/config.json" };

/** The similarity below which a text is unrelated. docs/guides/search.md says how it was found. */
export const KNOWN_FLOORS: ReadonlyMap<string | undefined, number> = new Map([[DEFAULT_MODEL, 0.2]]);

export interface LocalModel {
  /** Its name on Hugging Face, or its folder. */
  readonly model: string;
  readonly dir: string;
  readonly runtimeDir: string;
}

export function isHubName(text: string): boolean {
  return /^\w[\w.-]*\/\w[\w.-]*$/.test(text);
}

/** `model` is a name on Hugging Face, or else an absolute path. */
export function localModel(model: string, cacheDir: string): LocalModel {
  return {
    model,
    dir: isHubName(model) ? join(cacheDir, "models", model) : model,
    runtimeDir: join(cacheDir, "onnx", Object.values(RUNTIME_PACKAGES).join("_")),
  };
}

export function weightsIn(dir: string): string | undefined {
  return WEIGHTS.map((path) => join(dir, path)).find((path) => existsSync(path));
}
