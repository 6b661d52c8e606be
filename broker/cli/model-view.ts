import type { ModelStatus } from "#gen/admin";
import { print, printTable } from "./output.js";

export function describeModels({ chatModel, embeddingModel }: Partial<ModelStatus> = {}): string {
  const uses = [chatModel && `${chatModel} for chat`, embeddingModel && `${embeddingModel} for embeddings`];
  return uses.filter(Boolean).join(", ") || "none is configured";
}

/** Prints nothing until a model has been used. */
export async function printModelUsage({ usage = [] }: Partial<ModelStatus> = {}): Promise<void> {
  if (usage.length === 0) return;
  await print("");
  await printTable({
    headings: ["CALLER", "MODEL", "REQUESTS", "PROMPT TOKENS", "COMPLETION TOKENS", "TOTAL TOKENS"],
    rows: usage.map((row) =>
      [row.principal, row.model, row.requests, row.promptTokens, row.completionTokens, row.totalTokens].map(
        String,
      ),
    ),
    whenEmpty: "",
  });
}
