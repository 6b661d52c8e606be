// The process of a local model. It answers each text in turn, and ends with its parent.
import { messageOf } from "#sdk/errors";
import { type Embedding, loadModel } from "./inference.js";

export type Reply = Embedding | { readonly error: string };

let loading: ReturnType<typeof loadModel> | undefined;

process.on("message", async (text: string) => {
  loading ??= loadModel(JSON.parse(process.argv[2] ?? ""));
  const reply: Reply = await loading
    .then((embed) => embed(text))
    .catch((error: unknown) => ({ error: messageOf(error).split("\n", 1)[0] ?? "" }));
  process.send?.(reply, () => {});
});
process.on("disconnect", () => process.exit());
