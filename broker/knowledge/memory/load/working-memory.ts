import { LoadFormat, type LoadMemoryRequest, type Memory } from "#gen/memory";
import { fieldChecker, range } from "../../../base/schemas/fields.js";
import type { Caller } from "../../../policy/access/caller.js";
import type { Stacks } from "../../../policy/stacks/stacks.js";
import type { Trust } from "../../../policy/trust/trust.js";
import type { Store } from "../../../store/store.js";
import { Candidates } from "./candidates.js";
import { type Format, JSON_FORMAT, MARKDOWN_FORMAT, type Usage, writeWithin } from "./formats.js";
import {
  Group,
  type LoadedKind,
  MEMORY_SECTIONS,
  type MissingPart,
  PLUGINS_SHARE,
  type PluginAnswer,
  shareOut,
} from "./sections.js";
import { estimateTokens } from "./tokens.js";

const DEFAULT_BUDGET = 8000;

const checkLoad = fieldChecker<LoadMemoryRequest>({
  // The usage line takes most of the least budget. The greatest keeps within gRPC's default of 4 MiB.
  budget: range(200, 500_000),
  format: { enum: Object.values(LoadFormat), message: "must be JSON or Markdown" },
});

/** `ownJson` gives the working memory as it is without the plugins. */
type AskPlugins = (stackId: string | undefined, ownJson: () => Promise<string>) => Promise<PluginAnswer[]>;

export interface Loaded extends Composed {
  readonly budget: number;
  readonly stackId: string | undefined;
}

/** The most useful memories of a stack and the plugins' parts, within a budget of tokens. */
export async function loadWorkingMemory(
  caller: Caller,
  request: LoadMemoryRequest,
  {
    store,
    stacks,
    trust,
    askPlugins,
  }: { store: Store; stacks: Stacks; trust: Trust; askPlugins: AskPlugins },
): Promise<Loaded> {
  const { budget = DEFAULT_BUDGET } = request;
  checkLoad(request);

  const stackId = stacks.resolve(caller, request.stackId);
  const view =
    stackId === undefined ? undefined : { stack: stackId, hiddenSources: trust.distrustedSources() };
  const candidates: Partial<Record<LoadedKind, Candidates>> = {};
  const memoryAt: Material["memoryAt"] = (kind, index) => {
    candidates[kind] ??= new Candidates(store, view, kind);
    return candidates[kind].at(index);
  };

  const answers = await askPlugins(
    stackId,
    async () => (await compose({ budget, format: JSON_FORMAT, answers: [], memoryAt })).text,
  );
  const format = request.format === LoadFormat.MARKDOWN ? MARKDOWN_FORMAT : JSON_FORMAT;
  return { ...(await compose({ budget, format, answers, memoryAt })), budget, stackId };
}

/** Less than the smallest share, so that no memory can fill its group alone. */
const ENTRY_FRACTION = 1 / 16;
/** A small budget is better spent on a few whole memories than on many stumps. */
const MIN_ENTRY_TOKENS = 150;
/** For naming the plugins whose parts are missing. */
const REASONS_FRACTION = 1 / 10;

interface Material {
  readonly budget: number;
  readonly format: Format;
  readonly answers: readonly PluginAnswer[];
  memoryAt(kind: LoadedKind, index: number): Promise<Memory | undefined>;
}

interface Composed {
  readonly text: string;
  readonly usedTokens: number;
  readonly more: string[];
  readonly missingParts: MissingPart[];
}

/** The document that holds the most of the material within the budget. */
async function compose(material: Material): Promise<Composed> {
  const { budget, format, answers, memoryAt } = material;
  const entryTokens = Math.max(MIN_ENTRY_TOKENS, budget * ENTRY_FRACTION);
  const memories = MEMORY_SECTIONS.map(
    (group) =>
      new Group(group, format.heading(group.name), async (index) => {
        const memory = await memoryAt(group.kind, index);
        return memory && writeWithin(memory, entryTokens, format.entry);
      }),
  );
  // Smallest first, so that a large part costs no other plugin its place.
  const parts = answers
    .filter((answer) => "json" in answer)
    .map((part) => ({ plugin: part.plugin, text: format.part(part) }))
    .map((part) => ({ ...part, tokens: estimateTokens(part.text) }))
    .sort((a, b) => a.tokens - b.tokens);
  const plugins = new Group(
    { name: "plugins", share: PLUGINS_SHARE },
    format.heading("plugins"),
    async (index) => parts[index]?.text,
  );
  const groups = [...memories, plugins];

  const refused = answers.filter((answer) => "reason" in answer);
  await shareOut(groups, budget - frameTokens(material, groups, [...refused, ...parts.map(tooLarge)]));

  const missingParts = [...refused, ...parts.slice(plugins.items.length).map(tooLarge)];
  const more = memories.filter((group) => !group.complete).map((group) => group.name);
  const usage = { budget, more, missingCount: missingParts.length };
  const missing = [...missingParts];
  for (;;) {
    const written = withOwnSize((usedTokens) => format.document(groups, { ...usage, missing, usedTokens }));
    if (written.usedTokens <= budget || !missing.pop()) return { ...written, more, missingParts };
  }
}

/** What the document of these empty groups takes when all is left out. */
function frameTokens({ budget, format }: Material, groups: readonly Group[], missing: MissingPart[]): number {
  const more = MEMORY_SECTIONS.map(({ name }) => name);
  const usage: Usage = { budget, usedTokens: budget, more, missingCount: missing.length, missing };
  const unnamed = estimateTokens(format.document(groups, { ...usage, missing: [] }));
  return Math.min(estimateTokens(format.document(groups, usage)), unnamed + budget * REASONS_FRACTION);
}

/** The text states its own size, whose digits are a part of that size. */
function withOwnSize(write: (usedTokens: number) => string): { text: string; usedTokens: number } {
  for (let usedTokens = 0; ; ) {
    const text = write(usedTokens);
    const measured = estimateTokens(text);
    if (measured === usedTokens) return { text, usedTokens };
    usedTokens = measured;
  }
}

function tooLarge({ plugin, tokens }: { plugin: string; tokens: number }): MissingPart {
  return { plugin, reason: "too_large", message: `The budget has no room for its ${tokens} tokens` };
}
