import { LoadFormat, type LoadMemoryRequest } from "#gen/memory";
import { FieldChecks } from "../../../base/field-checks.js";
import type { Caller } from "../../../policy/access/caller.js";
import type { Stacks } from "../../../policy/stacks/stacks.js";
import type { Trust } from "../../../policy/trust/trust.js";
import type { Store } from "../../../store/store.js";
import { Candidates } from "./candidates.js";
import { type Composed, compose, type Material } from "./compose.js";
import { JSON_FORMAT, MARKDOWN_FORMAT } from "./formats.js";
import type { LoadedKind, PluginAnswer } from "./groups.js";

const DEFAULT_BUDGET = 8000;
/** The accounting alone takes most of this. */
const MIN_BUDGET = 200;
/** Keeps the answer within the 4 MiB that gRPC clients take by default. */
const MAX_BUDGET = 500_000;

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
  const checks = new FieldChecks();
  checks.range("budget", budget, MIN_BUDGET, MAX_BUDGET);
  if (!(request.format in LoadFormat)) checks.fail("format", "must be JSON or Markdown");
  checks.finish();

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
