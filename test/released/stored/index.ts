import { auditRecords, tokens } from "./access.js";
import { backup, exportFile } from "./archives.js";
import { documents, unfinishedImport } from "./documents.js";
import { graph } from "./graph.js";
import type { Kind } from "./kind.js";
import { memories, stacks, trust } from "./memory.js";
import { modelUsage, searchIndexes, unfinishedModelWork } from "./models.js";
import { endedOperations, unfinishedOperations } from "./operations.js";
import { mounts, plugins, pythonPlugin, sandboxedPlugin } from "./plugins.js";
import { unfinishedRuns, workflows } from "./workflows.js";

/** These are stored in this order, so each may use what is above it. Then the release's answers are recorded. */
export const AT_REST: readonly Kind[] = [
  stacks,
  plugins,
  mounts,
  pythonPlugin,
  sandboxedPlugin,
  memories,
  trust,
  graph,
  documents,
  tokens,
  endedOperations,
  workflows,
  modelUsage,
  searchIndexes,
  exportFile,
  backup,
  auditRecords,
];

/** These are begun next, and are still under way when the release's daemon ends. */
export const UNFINISHED: readonly Kind[] = [
  unfinishedRuns,
  unfinishedModelWork,
  // It takes every slot that is left, so no tool can be started after it.
  unfinishedOperations,
  // Nothing can hold an import up, so it comes just before the end.
  unfinishedImport,
];
