import { LoadFormat, type LoadMemoryRequest } from "#gen/memory";
import { fieldChecker, range } from "../../../base/schemas/fields.js";
import type { Caller } from "../../../policy/access/caller.js";
import { joinReads, ReadSet, type Reads, readsOf } from "../../../policy/access/read-set.js";
import type { Stacks } from "../../../policy/stacks/stacks.js";
import type { Trust } from "../../../policy/trust/trust.js";
import type { Store } from "../../../store/store.js";
import { readsIn, type StoredMemory, viewOf } from "../memory-table.js";
import type { Recalled } from "../recall.js";
import { Candidates } from "./candidates.js";
import {
  type BudgetUsage,
  JSON_RENDERER,
  MARKDOWN_RENDERER,
  type Renderer,
  remarksOn,
  renderWithin,
} from "./formats.js";
import {
  allocateBudget,
  type LoadedKind,
  MEMORY_SECTIONS,
  type MissingPart,
  PLUGINS_SHARE,
  type PluginAnswer,
  Section,
} from "./sections.js";
import { countTokens, estimateTokens } from "./tokens.js";

const DEFAULT_BUDGET = 8000;

const checkLoad = fieldChecker<LoadMemoryRequest>({
  // The report of usage takes most of the minimum. The maximum keeps within gRPC's default of 4 MiB.
  budget: range(200, 500_000),
  format: { enum: Object.values(LoadFormat), message: "must be JSON or Markdown" },
});

/** `ownJson` returns the working memory as it is without the plugins. */
type AskPlugins = (
  stackId: string | undefined,
  ownJson: () => Promise<string>,
  caller: Caller,
) => Promise<PluginAnswer[]>;

interface LoadDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly askPlugins: AskPlugins;
}

export interface Loaded extends Omit<Composed, "reads"> {
  readonly budget: number;
  readonly stackId: string | undefined;
}

/** This is less than the smallest share, so that no memory can fill its section alone. */
const ENTRY_FRACTION = 1 / 16;
/** A small budget is better spent on a few whole memories than on many truncated ones. */
const MIN_ENTRY_TOKENS = 150;
/** At most this much of the budget goes to naming the plugins whose parts are missing. */
const REASONS_FRACTION = 1 / 10;

interface ComposeInput {
  readonly budget: number;
  readonly renderer: Renderer;
  readonly answers: readonly PluginAnswer[];
  memoryAt(kind: LoadedKind, index: number): Promise<Recalled | undefined>;
}

interface Composed {
  readonly text: string;
  readonly usedTokens: number;
  readonly more: string[];
  readonly missingParts: MissingPart[];
  /** What the text holds. */
  readonly reads: Reads;
}

/** Loads the most useful memories of a stack, and what the plugins add, within a budget of tokens. */
export async function loadWorkingMemory(
  caller: Caller,
  request: LoadMemoryRequest,
  { store, stacks, trust, askPlugins }: LoadDeps,
): Promise<Loaded> {
  const { budget = DEFAULT_BUDGET } = request;
  checkLoad(request);

  const stackId = stacks.resolve(caller, request.stackId);
  const view =
    stackId === undefined ? undefined : { ...viewOf(stackId, trust.snapshot()), withoutSuspect: true };
  const candidates: Partial<Record<LoadedKind, Candidates>> = {};
  const memoryAt: ComposeInput["memoryAt"] = (kind, index) => {
    candidates[kind] ??= new Candidates(store, view, kind, caller);
    return candidates[kind].at(index);
  };

  // The plugins' hooks are shown the memories, so what they write has read them too.
  const hookReads = caller.reads ?? new ReadSet(caller.principal.id);
  const ownJson = async (): Promise<string> => {
    const { text, reads } = await compose({ budget, renderer: JSON_RENDERER, answers: [], memoryAt });
    hookReads.add(reads);
    return text;
  };
  const answers = await askPlugins(stackId, ownJson, { ...caller, reads: hookReads });
  const renderer = request.format === LoadFormat.MARKDOWN ? MARKDOWN_RENDERER : JSON_RENDERER;
  const { reads, ...composed } = await compose({ budget, renderer, answers, memoryAt });
  await trust.reads.note(caller, reads);
  return { ...composed, budget, stackId };
}

/** Builds the document that holds as much of the input as fits the budget. */
async function compose(input: ComposeInput): Promise<Composed> {
  const { budget, renderer, answers, memoryAt } = input;
  const entryTokens = Math.max(MIN_ENTRY_TOKENS, budget * ENTRY_FRACTION);
  const memories = MEMORY_SECTIONS.map(
    (section) =>
      new Section(section, renderer.heading(section.name), async (index) => {
        const recalled = await memoryAt(section.kind, index);
        if (!recalled) return undefined;
        const remarks = remarksOn(recalled);
        // Disputes get room of their own, or a peer could have a memory shortened by disputing it.
        const more = remarks.disputes.length > 0 ? await countTokens(JSON.stringify(remarks)) : 0;
        return renderWithin(recalled.memory, entryTokens + more, (entry) => renderer.entry(entry, remarks));
      }),
  );
  // The smallest go first, so that one large part does not push out the others.
  const counting = answers
    .filter((answer) => "json" in answer)
    .map((part) => ({ plugin: part.plugin, text: renderer.part(part) }))
    .map(async (part) => ({ ...part, tokens: await countTokens(part.text) }));
  const parts = (await Promise.all(counting)).sort((a, b) => a.tokens - b.tokens);
  const plugins = new Section(
    { name: "plugins", share: PLUGINS_SHARE },
    renderer.heading("plugins"),
    async (index) => parts[index]?.text,
  );
  const sections = [...memories, plugins];

  const refused = answers.filter((answer) => "reason" in answer);
  await allocateBudget(
    sections,
    budget - overheadTokens(input, sections, [...refused, ...parts.map(partTooLarge)]),
  );

  const missingParts = [...refused, ...parts.slice(plugins.items.length).map(partTooLarge)];
  const more = memories.filter((section) => !section.complete).map((section) => section.name);
  const usage = { budget, more, missingCount: missingParts.length };
  const missing = [...missingParts];
  const shownParts = parts
    .slice(0, plugins.items.length)
    .map(({ plugin }) => ({ id: plugin, source: `plugin:${plugin}` }));
  const reads = joinReads([readsOf("part", shownParts), readsIn(await memoriesIn(memories, input))]);
  for (;;) {
    const written = withOwnSize(sections, (shown, usedTokens) =>
      renderer.document(shown, { ...usage, missing, usedTokens }),
    );
    if (written.usedTokens <= budget || !missing.pop()) return { ...written, more, missingParts, reads };
  }
}

/** The memories that the sections have taken, with the corrections beside them. */
async function memoriesIn(sections: readonly Section[], { memoryAt }: ComposeInput): Promise<StoredMemory[]> {
  const taken = MEMORY_SECTIONS.flatMap(
    ({ kind }, place) => sections[place]?.items.map((_, index) => memoryAt(kind, index)) ?? [],
  );
  return (await Promise.all(taken)).flatMap((recalled) =>
    recalled ? [recalled, ...recalled.corrections] : [],
  );
}

/** Returns the size of the document when every section is empty and everything is reported as left out. */
function overheadTokens(
  { budget, renderer }: ComposeInput,
  sections: readonly Section[],
  missing: MissingPart[],
): number {
  const more = MEMORY_SECTIONS.map(({ name }) => name);
  const usage: BudgetUsage = { budget, usedTokens: budget, more, missingCount: missing.length, missing };
  const unnamed = estimateTokens(renderer.document(sections, { ...usage, missing: [] }));
  return Math.min(estimateTokens(renderer.document(sections, usage)), unnamed + budget * REASONS_FRACTION);
}

/**
 * The text states its own size, and those digits count too, so the size is raised until it covers them. The
 * items were counted as they were taken, which leaves only the short text around them to count here.
 */
function withOwnSize(
  sections: readonly Section[],
  write: (sections: readonly Pick<Section, "name" | "items">[], usedTokens: number) => string,
): { text: string; usedTokens: number } {
  const itemTokens = sections.reduce((sum, { tokens }) => sum + tokens, 0);
  const emptied = sections.map(({ name }) => ({ name, items: [] }));
  for (let usedTokens = 0; ; ) {
    const measured = itemTokens + estimateTokens(write(emptied, usedTokens));
    if (measured <= usedTokens) return { text: write(sections, usedTokens), usedTokens };
    usedTokens = measured;
  }
}

function partTooLarge({ plugin, tokens }: { plugin: string; tokens: number }): MissingPart {
  return { plugin, reason: "too_large", message: `The budget has no room for its ${tokens} tokens` };
}
